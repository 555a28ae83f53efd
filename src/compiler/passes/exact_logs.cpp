#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/gaps.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;
using Kind = GapForm::Kind;

// Computes each gap that is needed beside the value whose gap it is, as itself or as its log. The
// gaps of a buffer's elements go in a second buffer.
class GapWriter : public Rewriter {
 public:
  explicit GapWriter(const Function& source)
      : Rewriter(source), usage_(source), gaps_(source, usage_) {
    std::vector<std::pair<Id, std::size_t>> candidates;
    in.walk(root, [&](Id id) {
      for (const Gap& gap : gaps_that_give(id)) candidates.emplace_back(id, gaps_.find(gap));
    });
    gaps_.solve();
    copies_.resize(gaps_.size());
    for (const auto& [id, form] : candidates) {
      const bool is_allowed = in[id].op != Op::Pow || gaps_[form].sign != GapForm::Sign::Unknown;
      if (!gaps_[form].is_exact() || !is_allowed) continue;
      replacements_[id] = form;
      if (is_difference(id)) {
        want(gaps_[form].parts[0].form, Plain);
      } else {
        want(form, Logarithm);
      }
    }
  }

  [[nodiscard]] bool has_work() const { return !replacements_.empty(); }

 private:
  enum Measure : std::uint8_t { Plain, Logarithm };
  struct Copy {
    bool is_wanted = false;
    Id id = none;
  };

  [[nodiscard]] bool is_difference(Id id) const {
    const Node& node = in[id];
    return (node.op == Op::Add || node.op == Op::Sub) && node.type == Type::Real &&
           (in.real(node[0]) || in.real(node[1]));
  }

  [[nodiscard]] std::vector<Gap> gaps_that_give(Id id) const {
    const Node& node = in[id];
    if (node.op == Op::Log || node.op == Op::Pow) return {{node[0]}};
    if (node.op == Op::Log1p) return {{node[0], -1}};
    if (is_difference(id)) return {{id, 0, 1}, {id, 0, -1}};
    return {};
  }

  // A gap from zero is as accurate as the value itself, until its log is taken.
  [[nodiscard]] bool is_expanded(std::size_t form, Measure measure) const {
    return gaps_[form].is_exact() && (measure == Logarithm || gaps_[form].gap.bound != 0);
  }

  void want(std::size_t first, Measure measure) {
    for (std::vector<std::size_t> pending{first}; !pending.empty();) {
      const std::size_t form = pending.back();
      pending.pop_back();
      if (std::exchange(copies_[form][measure].is_wanted, true) || !is_expanded(form, measure))
        continue;
      for (const GapForm::Part& part : gaps_[form].parts) pending.push_back(part.form);
    }
  }

  Id directly(const Gap& gap, Id value, Measure measure) {
    const Id signed_value = gap.side > 0 ? value : out.neg(value);
    const auto shift = static_cast<double>(-gap.side * gap.bound);
    if (measure == Logarithm && shift == 1) return out.apply(Op::Log1p, {signed_value});
    const Id distance = out.add(signed_value, out.real(shift));
    return measure == Logarithm ? out.apply(Op::Log, {distance}) : distance;
  }

  Id log_of_power(Id exponent, std::size_t base) {
    const bool is_finite = gaps_[base].sign == GapForm::Sign::Positive;
    return out.apply(is_finite ? Op::Mul : Op::Scale,
                     {mapped(exponent), copies_[base][Logarithm].id});
  }

  Id product(const GapForm& form, Measure measure) {
    Id total = out.real(measure == Logarithm ? std::log(form.scale) : form.scale);
    for (const GapForm::Part& part : form.parts) {
      const Id factor = copies_[part.form][measure].id;
      if (measure == Plain) {
        total = out.mul(total, factor);
      } else {
        total = out.add(total, part.exponent != none ? log_of_power(part.exponent, part.form)
                                                     : out.mul(factor, out.real(part.power)));
      }
    }
    return total;
  }

  Id second_buffer(const Gap& gap, Measure measure) {
    const Node& node = in[gap.id];
    const bool is_zeroed = node.fill == Fill::Zero;
    const Id buffer = out.alloc(Type::Real, mapped(node[0]), is_zeroed ? Fill::Nothing : node.fill);
    if (is_zeroed) {
      out.loop(mapped(node[0]),
               [&](Id index) { out.store(buffer, index, directly(gap, out.real(0), measure)); });
    }
    return buffer;
  }

  Id from_parts(const GapForm& form, Measure measure) {
    const Node& node = in[form.gap.id];
    const auto part = [&](std::size_t k) { return copies_[form.parts[k].form][measure].id; };
    switch (form.kind) {
      case Kind::Exponential:
        return mapped(node[0]);
      case Kind::Logistic: {
        const Id logit = form.gap.side > 0 ? mapped(node[0]) : out.neg(mapped(node[0]));
        return measure == Plain ? out.apply(Op::InvLogit, {logit})
                                : out.neg(out.apply(Op::Log1pExp, {out.neg(logit)}));
      }
      case Kind::Choice:
        return out.select(mapped(node[0]), part(0), part(1));
      case Kind::Element:
        return out.load(part(0), mapped(node[1]));
      case Kind::Buffer:
        return second_buffer(form.gap, measure);
      default:
        return product(form, measure);
    }
  }

  Id replacement(Id id, std::size_t form) {
    if (in[id].op == Op::Pow) return out.apply(Op::Exp, {log_of_power(in[id][1], form)});
    if (!is_difference(id)) return copies_[form][Logarithm].id;
    const Id distance = product(gaps_[form], Plain);
    return gaps_[form].gap.side > 0 ? distance : out.neg(distance);
  }

  template <class Use>
  void for_each_wanted(Id id, const Use& use) {
    for (const std::size_t form : gaps_.of(id)) {
      for (const Measure measure : {Plain, Logarithm}) {
        if (copies_[form][measure].is_wanted) use(form, measure);
      }
    }
  }

  void repeat_write(const Node& write) {
    for_each_wanted(write[0], [&](std::size_t form, Measure measure) {
      Ids operands{copies_[form][measure].id, mapped(write[1])};
      if (write.op == Op::Store) {
        const Gap& gap = gaps_[form].gap;
        operands.push_back(copies_[gaps_.find({write[2], gap.bound, gap.side})][measure].id);
      }
      out.copy(write, operands);
    });
  }

  void visit(Id id) override {
    if (const auto found = replacements_.find(id); found != replacements_.end()) {
      map(id, replacement(id, found->second));
    } else {
      copy(id);
    }
    if (in[id].op == Op::Store || in[id].op == Op::Reserve) repeat_write(in[id]);
    for_each_wanted(id, [&](std::size_t form, Measure measure) {
      copies_[form][measure].id = is_expanded(form, measure)
                                      ? from_parts(gaps_[form], measure)
                                      : directly(gaps_[form].gap, mapped(id), measure);
    });
  }

  Usage usage_;
  Gaps gaps_;
  // For each form, on each measure.
  std::vector<std::array<Copy, 2>> copies_;
  std::map<Id, std::size_t> replacements_;
};

}  // namespace

Function exact_logs(const Function& function, const Context& /*context*/) {
  GapWriter writer(function);
  return writer.has_work() ? writer.rewrite() : function;
}

}  // namespace mixwell::passes
