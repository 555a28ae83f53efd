#include "compiler/discrete/sum_out.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "compiler/ir/usage.hpp"
#include "numerics/vectors.hpp"

namespace mixwell::discrete {
namespace {

using namespace ir;
using Numbers = std::vector<std::uint32_t>;

using numerics::infinity;

// The rows of an outermost loop, sorted by the label that they hold; those with none come last.
struct SortedRows {
  Id loop;
  Numbers rows{}, firsts{}, counts{};
};

// Empty unless each iteration holds at most one label, and writes nothing but terms.
std::optional<SortedRows> sort_rows(const Function& function, const Usage& usage, const Bins& bins,
                                    Id loop) {
  if (!bins.loops.contains(loop)) return std::nullopt;
  const auto no_label = static_cast<std::uint32_t>(bins.elements);
  Numbers labels(bins.loops.at(loop).outer_rows.size(), no_label);
  bool is_sorted = true;
  const auto is_own = [&](Id buffer) { return usage.contains(loop, buffer); };
  const auto is_settled = [&](Id buffer) {
    return is_own(buffer) || usage.is_final_at(buffer, loop);
  };
  function.walk_inside(loop, [&](Id id) {
    if (!is_term(function, id)) {
      is_sorted = is_sorted && std::ranges::all_of(buffers_written(function[id]), is_own) &&
                  std::ranges::all_of(buffers_read(function[id]), is_settled);
      return;
    }
    const Bins::Address& address = bins.addresses.at(id);
    is_sorted = is_sorted && (address.loop == loop || address.loop == none);
    for (std::size_t row = 0; is_sorted && row < labels.size(); ++row) {
      const std::uint32_t label = address.bins[address.loop == none ? 0 : row];
      if (label >= no_label) continue;
      is_sorted = labels[row] == no_label || labels[row] == label;
      labels[row] = label;
    }
  });
  if (!is_sorted) return std::nullopt;
  SortedRows sorted{loop, Numbers(labels.size()), Numbers(no_label + 1), Numbers(no_label + 1)};
  for (const std::uint32_t label : labels) ++sorted.counts[label];
  std::exclusive_scan(sorted.counts.begin(), sorted.counts.end(), sorted.firsts.begin(), 0U);
  Numbers next = sorted.firsts;
  for (std::uint32_t row = 0; row < labels.size(); ++row) sorted.rows[next[labels[row]]++] = row;
  return sorted;
}

// Empty unless everything that depends on the labels is in such loops.
std::optional<std::vector<SortedRows>> sort_all_rows(const Function& function, const Bins& bins,
                                                     int argument) {
  const Usage usage(function);
  const std::vector<bool> is_dependent = find_dependent(function, argument);
  std::vector<SortedRows> loops;
  for (const Id id : function.in(root)) {
    const auto is_involved = [&](Id node) { return is_term(function, node) || is_dependent[node]; };
    if (function[id].op == Op::Argument ||
        !(is_involved(id) || function.any_inside(id, is_involved)))
      continue;
    std::optional<SortedRows> sorted = sort_rows(function, usage, bins, id);
    if (!sorted) return std::nullopt;
    loops.push_back(std::move(*sorted));
  }
  return loops;
}

// No term holds two labels, so all of them can take the same value at once.
class Summer final : public Binner {
 public:
  Summer(const Function& source, const Bins& bins, int argument, Range values)
      : Binner(source, bins),
        argument_(argument),
        lowest_(out.integer(static_cast<std::int64_t>(values.low))),
        values_(out.integer(static_cast<std::int64_t>(values.high - values.low) + 1)),
        labels_(out.integer(static_cast<std::int64_t>(bins.elements))) {}

  // One pass over the program for each value. This suits any program.
  Builder by_value() && {
    const Id stride = out.add(labels_, out.integer(1));
    sums_ = out.alloc(Type::Real, out.mul(values_, stride), Fill::Zero);
    for_each_value([&](Id step) {
      position_ = [=, this](Id term) { return out.add(out.mul(step, stride), bin_of(term)); };
      visit_region(root);
    });
    out.loop(labels_, [&](Id label) {
      add_log_sum([&](Id step) { return out.load(sums_, out.add(out.mul(step, stride), label)); });
    });
    add(out.load(sums_, labels_));
    return std::move(out);
  }

  // One loop over the labels, as a person would write it, which lets equal rows merge.
  Builder by_label(const std::vector<SortedRows>& loops) && {
    for (const Id id : in.in(root)) {
      if (std::ranges::count(loops, id, &SortedRows::loop) == 0) visit(id);
    }
    out.loop(labels_, [&](Id label) {
      sums_ = out.alloc(Type::Real, values_, Fill::Zero);
      for (const SortedRows& sorted : loops) {
        for_each_row(sorted, label,
                     [&] { for_each_value([&](Id step) { visit_row(sorted.loop, step); }); });
      }
      add_log_sum([&](Id step) { return out.load(sums_, step); });
    });
    sums_ = out.slot(Type::Real);
    value_ = lowest_;
    for (const SortedRows& sorted : loops) {
      for_each_row(sorted, labels_, [&] { visit_row(sorted.loop, out.integer(0)); });
    }
    add(out.load(sums_));
    return std::move(out);
  }

 private:
  void for_each_value(const std::function<void(Id)>& body) {
    out.loop(values_, [&](Id step) {
      value_ = out.add(lowest_, step);
      body(step);
    });
  }

  void for_each_row(const SortedRows& sorted, Id label, const std::function<void()>& body) {
    // The rows with no label would spoil the regularity of the others.
    const bool has_label = label != labels_;
    const auto entry = [&](const Numbers& table) {
      return has_label ? read({table.begin(), table.end() - 1}, label) : out.integer(table.back());
    };
    const auto middle = sorted.rows.begin() + sorted.firsts.back();
    out.loop(entry(sorted.counts), [&](Id step) {
      map(sorted.loop,
          has_label ? read({sorted.rows.begin(), middle}, out.add(entry(sorted.firsts), step))
                    : read({middle, sorted.rows.end()}, step));
      body();
    });
  }

  void visit_row(Id loop, Id position) {
    position_ = [=](Id /*term*/) { return position; };
    visit_region(in[loop].body);
  }

  void add(Id sum) {
    out.check(out.negate(out.equal(sum, out.real(infinity))), Status::Fatal);
    out.check(out.less(out.real(-infinity), sum), Status::Rejected);
    out.accumulate(out.argument_of_size(result_argument, 1, false), sum);
  }

  // A value at which the density is NaN is rejected like any other.
  void add_log_sum(const std::function<Id(Id)>& sum_at) {
    const auto term = [&](Id step) {
      const Id sum = sum_at(step);
      return out.select(out.equal(sum, sum), sum, out.real(-infinity));
    };
    const Id largest = out.slot(Type::Real);
    out.store(largest, out.real(-infinity));
    out.loop(values_, [&](Id step) {
      out.store(largest, out.apply(Op::Max, {out.load(largest), sum_at(step)}));
    });
    const Id peak = out.load(largest);
    const Id shift = out.apply(Op::WithPartials, {peak, peak, out.real(0)});
    add(shift);
    const Id total = out.slot(Type::Real);
    out.loop(values_, [&](Id step) {
      out.accumulate(total, out.apply(Op::Exp, {out.sub(term(step), shift)}));
    });
    out.accumulate(out.argument_of_size(result_argument, 1, false),
                   out.apply(Op::Log, {out.load(total)}));
  }

  void visit(Id id) override {
    if (is_integer_from(in, id, argument_)) return map(id, value_);
    if (in[id].op == Op::Load && in.is_argument(in[id][0], argument_)) {
      return map(id, out.apply(Op::ToReal, {value_}));
    }
    if (!in.is_argument(id, argument_)) Binner::visit(id);
  }

  void visit_term(Id term) override { copy_access(term, sums_, position_(term)); }

  int argument_;
  Id lowest_, values_, labels_;
  // The value that the labels have, and where their terms go.
  Id value_ = none;
  Id sums_ = none;
  std::function<Id(Id term)> position_;
};

class Continuation final : public Rewriter {
 public:
  Continuation(Builder start, const Function& source) : Rewriter(source) { out = std::move(start); }
};

class Joiner final : public Rewriter {
 public:
  Joiner(const Function& source, const Offsets& offsets, std::size_t dimension)
      : Rewriter(source),
        offsets_(offsets),
        point_(out.argument_of_size(autodiff::point_argument, static_cast<std::int64_t>(dimension),
                                    true)) {}

 private:
  [[nodiscard]] std::optional<std::size_t> offset_of(Id id) const {
    return in[id].is_read_only ? offsets_[in[id].position()] : std::nullopt;
  }

  void visit(Id id) override {
    const Node& node = in[id];
    if (offset_of(id)) return map(id, point_);
    if (node.is_read_only || is_control(node.op)) return copy(id);
    // Wherever a buffer is read, its operand is followed by a position.
    Ids operands = mapped_operands(id);
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (const std::optional<std::size_t> offset = offset_of(node[k])) {
        operands[k + 1] = out.add(operands[k + 1], out.integer(static_cast<std::int64_t>(*offset)));
      }
    }
    map(id, out.copy(node, operands));
  }

  const Offsets& offsets_;
  Id point_;
};

}  // namespace

Function sum_out(const Isolated& parts, const Bins& bins, int argument, Range values) {
  const auto loops = sort_all_rows(parts.dependent, bins, argument);
  Summer summer(parts.dependent, bins, argument, values);
  return Continuation(loops ? std::move(summer).by_label(*loops) : std::move(summer).by_value(),
                      parts.rest)
      .rewrite();
}

Function join_arguments(const Function& density, const Offsets& offsets, std::size_t dimension) {
  return Joiner(density, offsets, dimension).rewrite();
}

}  // namespace mixwell::discrete
