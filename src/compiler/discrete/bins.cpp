#include "compiler/discrete/bins.hpp"

#include <algorithm>

#include "compiler/discrete/isolate.hpp"

namespace mixwell::discrete {
namespace {

using namespace ir;
using Numbers = std::vector<std::uint32_t>;

constexpr std::uint32_t unreached = Trace::unreached;

// A term's bins by the index or the row of a loop around it, if that alone decides them.
std::optional<Numbers> tabulate(const Trace& trace, const Trace::TracedTerm& term, Id loop,
                                bool is_by_index) {
  Numbers table(1, unreached);
  for (std::size_t innermost = 0; innermost < term.sets.size(); ++innermost) {
    if (term.sets[innermost] == unreached) continue;
    std::size_t row = innermost;
    for (Id at = term.loop; at != loop;) {
      const Trace::Loop& around = trace.loops.at(at);
      row = around.outer_rows[row];
      at = around.outer;
    }
    if (is_by_index) {
      const Trace::Loop& own = trace.loops.at(loop);
      row -= own.first_rows[own.outer_rows[row]];
    }
    if (table.size() <= row) table.resize(row + 1, unreached);
    const std::uint32_t earlier = std::exchange(table[row], term.sets[innermost]);
    if (earlier != unreached && earlier != table[row]) return std::nullopt;
  }
  return table;
}

// The shortest table is the likeliest to be arithmetic, and the outermost the least often read.
Bins::Address address_of(const Trace& trace, const Trace::TracedTerm& term) {
  if (auto bins = tabulate(trace, term, none, false)) return {none, false, std::move(*bins)};
  std::vector<Id> nest;
  for (Id loop = term.loop; loop != none; loop = trace.loops.at(loop).outer) {
    nest.insert(nest.begin(), loop);
  }
  for (const bool is_by_index : {true, false}) {
    for (const Id loop : nest) {
      if (auto bins = tabulate(trace, term, loop, is_by_index)) {
        return {loop, is_by_index, std::move(*bins)};
      }
    }
  }
  throw std::logic_error("a term has two bins in one row");
}

// Rows that are never reached may have any value, so they continue a straight line if there is one.
Words completed(const Numbers& values) {
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < std::ssize(values); ++row) {
    if (values[row] != unreached) rows.push_back(row);
  }
  if (rows.empty()) return Words(values.size(), {.integer = 0});
  const std::int64_t first = values[rows[0]];
  const std::int64_t step = rows.size() > 1 ? (values[rows[1]] - first) / (rows[1] - rows[0]) : 0;
  const auto line = [&](std::int64_t row) { return first + step * (row - rows[0]); };
  const bool is_straight =
      std::ranges::all_of(rows, [&](std::int64_t row) { return values[row] == line(row); });
  Words words(values.size());
  for (std::int64_t row = 0; row < std::ssize(values); ++row) {
    words[row].integer = is_straight ? line(row) : values[row] == unreached ? first : values[row];
  }
  return words;
}

class IntoBins final : public Binner {
 public:
  using Binner::Binner;

 private:
  void visit(Id id) override {
    if (!in.is_argument(id, result_argument)) return Binner::visit(id);
    map(id, out.argument_of_size(result_argument, static_cast<std::int64_t>(bins_.count()), false));
  }
  void visit_term(Id term) override { copy_access(term, mapped(in[term][0]), bin_of(term)); }
};

}  // namespace

std::optional<Bins> find_bins(const Function& dependent, int argument, std::size_t elements,
                              WideTerms wide) {
  std::optional<Trace> traced = trace(dependent, argument, elements, wide);
  if (!traced) return std::nullopt;
  Bins bins{elements};
  std::unordered_map<ElementSets::Set, std::uint32_t> numbers;
  for (const auto& [id, term] : traced->terms) {
    Bins::Address& address = bins.addresses[id] = address_of(*traced, term);
    if (address.loop != none) {
      // A table must cover the rows that do not reach its term too, as lanes may read them.
      const Trace::Loop& loop = traced->loops.at(address.loop);
      const auto most_steps = static_cast<std::size_t>(dependent[address.loop].range.high) + 1;
      const std::size_t rows = loop.outer_rows.size();
      address.bins.resize(address.is_by_index ? std::min(rows, most_steps) : rows, unreached);
    }
    for (std::uint32_t& bin : address.bins) {
      if (bin == unreached || bin <= elements) continue;
      const auto [entry, is_new] = numbers.try_emplace(bin, bins.count());
      if (is_new) bins.shared.push_back(traced->sets.members(bin));
      bin = entry->second;
    }
  }
  bins.loops = std::move(traced->loops);
  for (auto& [id, loop] : bins.loops) {
    loop.first_rows.resize(loop.outer == none ? 1 : bins.loops.at(loop.outer).outer_rows.size(),
                           unreached);
  }
  return bins;
}

std::vector<Elements> shared_bins_by_element(const Bins& bins) {
  std::vector<Elements> lists(bins.elements);
  auto bin = static_cast<std::uint32_t>(bins.elements);
  for (const Elements& members : bins.shared) {
    ++bin;
    for (const std::uint32_t element : members) lists[element].push_back(bin);
  }
  return lists;
}

// Greedy colouring, which gives a chain or a lattice two groups.
std::vector<Elements> independent_groups(const Bins& bins) {
  const std::vector<Elements> lists = shared_bins_by_element(bins);
  std::vector<Elements> groups;
  Numbers group_of(bins.elements);
  Numbers barred_to;
  for (std::uint32_t element = 0; element < bins.elements; ++element) {
    for (const std::uint32_t bin : lists[element]) {
      for (const std::uint32_t other : bins.shared[bin - bins.elements - 1]) {
        if (other < element) barred_to[group_of[other]] = element;
      }
    }
    std::uint32_t& group = group_of[element];
    while (group < groups.size() && barred_to[group] == element) ++group;
    if (group == groups.size()) {
      groups.emplace_back();
      barred_to.push_back(element);
    }
    groups[group].push_back(element);
  }
  return groups;
}

Function into_bins(const Function& dependent, const Bins& bins) {
  return IntoBins(dependent, bins).rewrite();
}

void Binner::visit(Id id) { is_term(in, id) ? visit_term(id) : copy(id); }

Id Binner::read(const Numbers& values, Id row) {
  if (values.empty()) return out.integer(0);
  return reader_.read(Type::Int, passes::make_column(Type::Int, completed(values)), row);
}

Id Binner::row_of(Id loop) {
  if (loop == none) return out.integer(0);
  const Trace::Loop& rows = bins_.loops.at(loop);
  return out.add(read(rows.first_rows, row_of(rows.outer)), mapped(loop));
}

Id Binner::bin_of(Id term) {
  const Bins::Address& address = bins_.addresses.at(term);
  return read(address.bins, address.is_by_index ? mapped(address.loop) : row_of(address.loop));
}

}  // namespace mixwell::discrete
