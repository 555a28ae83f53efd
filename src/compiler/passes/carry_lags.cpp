#include <algorithm>
#include <map>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

constexpr std::int64_t longest_lag = 4;

class LagCarrier : public Rewriter {
 public:
  explicit LagCarrier(const Function& source) : Rewriter(source), usage_(source) {}

 private:
  // The one store to a buffer in a loop, and the loads of what it stored in earlier iterations.
  struct Recurrence {
    Id store;
    std::map<Id, std::int64_t> lags{};
    // If set, the loads are only ever given to this inverse of the last operation before the
    // store. The slot then holds the inverse's result, and the pair drops out of the recurrence.
    std::optional<Op> inverse{};
    Ids slots{};  // by lag, from 1
  };

  [[nodiscard]] std::optional<Recurrence> recurrence_at(Id store, Id loop) const {
    const Id buffer = in[store][0];
    const Linear written(in, in[store][1]);
    const std::int64_t stride = written.factor_of(loop);
    const auto is_inner = [&](const Linear::Multiple& term) {
      return usage_.contains(loop, term.id);
    };
    const auto is_rival = [&](Id writer) {
      return writer != store && usage_.contains(loop, writer);
    };
    if (stride == 0 || usage_.contains(loop, buffer) ||
        std::any_of(written.terms.begin(), written.terms.end(), is_inner) ||
        std::any_of(usage_.writers(buffer).begin(), usage_.writers(buffer).end(), is_rival)) {
      return std::nullopt;
    }
    Recurrence recurrence{store};
    for (const Id load : usage_.readers(buffer)) {
      if (in[load].op != Op::Load || !usage_.contains(loop, load) ||
          !is_in_bounds(in, buffer, in[load][1]))
        continue;
      const Linear read(in, in[load][1]);
      const std::int64_t distance = written.constant - read.constant;
      const std::int64_t lag = distance / stride;
      if (read.terms == written.terms && distance % stride == 0 && lag >= 1 && lag <= longest_lag)
        recurrence.lags[load] = lag;
    }
    if (recurrence.lags.empty() || !is_in_bounds(in, buffer, in[store][1])) return std::nullopt;
    const Op last = in[in[store][2]].op;
    const Op inverse = last == Op::Sqrt ? Op::Square : Op::Exp;
    const auto feeds_inverse = [&](const auto& lag) {
      const Ids& users = usage_.users(lag.first);
      return users.size() == 1 && in[users[0]].op == inverse;
    };
    if ((last == Op::Sqrt || last == Op::Log) &&
        std::all_of(recurrence.lags.begin(), recurrence.lags.end(), feeds_inverse)) {
      recurrence.inverse = inverse;
    }
    return recurrence;
  }

  Id index_at(const Recurrence& recurrence, Id loop, Id iteration) {
    Linear index(in, in[recurrence.store][1]);
    const std::int64_t stride = index.factor_of(loop);
    index.add_term(loop, -stride);
    return out.add(mapped(index), out.mul(iteration, out.integer(stride)));
  }

  Id carried_form(const Recurrence& recurrence, Id value) {
    return recurrence.inverse ? out.apply(*recurrence.inverse, {value}) : value;
  }

  void start(Recurrence& recurrence, Id loop) {
    const Id buffer = mapped(in[recurrence.store][0]);
    for (const auto& [load, lag] : recurrence.lags) {
      while (std::ssize(recurrence.slots) < lag) {
        recurrence.slots.push_back(out.alloc(out[buffer].type, out.integer(1), Fill::Nothing));
        const Id index = index_at(recurrence, loop, out.integer(-std::ssize(recurrence.slots)));
        out.store(recurrence.slots.back(), carried_form(recurrence, out.load(buffer, index)));
      }
    }
  }

  void visit(Id id) override {
    if (carried_.contains(id)) {
      map(id, carried_[id]);
      return;
    }
    std::vector<Recurrence> recurrences;
    if (in[id].op == Op::For && in[in[id][0]].range.low >= 1) {
      for (const Id node : in.in(in[id].body)) {
        if (in[node].op != Op::Store) continue;
        if (auto recurrence = recurrence_at(node, id))
          start(recurrences.emplace_back(*recurrence), id);
      }
    }
    if (recurrences.empty()) {
      copy(id);
    } else {
      carry_through(id, recurrences);
    }
  }

  void carry_through(Id loop, const std::vector<Recurrence>& recurrences) {
    open_copy(loop);
    for (const Recurrence& recurrence : recurrences) {
      for (const auto& [load, lag] : recurrence.lags) {
        carried_[load] = out.load(recurrence.slots[lag - 1]);
        if (recurrence.inverse) carried_[usage_.users(load)[0]] = carried_[load];
      }
    }
    visit_region(in[loop].body);
    for (const Recurrence& recurrence : recurrences) {
      for (std::size_t k = recurrence.slots.size() - 1; k > 0; --k) {
        out.store(recurrence.slots[k], out.load(recurrence.slots[k - 1]));
      }
      out.store(recurrence.slots[0], carried_form(recurrence, mapped(in[recurrence.store][2])));
    }
    out.close();
    // Storing the last element again lets a buffer whose other elements are never read vanish.
    const Id last = out.sub(mapped(in[loop][0]), out.integer(1));
    for (const Recurrence& recurrence : recurrences) {
      const Id buffer = in[recurrence.store][0];
      const Id index = index_at(recurrence, loop, last);
      const auto reads_no_other = [&](Id reader) {
        return recurrence.lags.contains(reader) ||
               (in[reader].op == Op::Load && in.integer(in[reader][1]));
      };
      if (!recurrence.inverse && std::all_of(usage_.readers(buffer).begin(),
                                             usage_.readers(buffer).end(), reads_no_other)) {
        out.store(mapped(buffer), index, out.load(recurrence.slots[0]));
      }
    }
  }

  Usage usage_;
  std::map<Id, Id> carried_;
};

}  // namespace

Function carry_lags(const Function& function, const Context& /*context*/) {
  return LagCarrier(function).rewrite();
}

}  // namespace mixwell::passes
