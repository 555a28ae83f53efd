#include "compiler/discrete/trace.hpp"

#include <algorithm>
#include <utility>

#include "compiler/discrete/isolate.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/passes/binding_times.hpp"

namespace mixwell::discrete {
namespace {

using namespace ir;
using Set = ElementSets::Set;

constexpr std::size_t most_rows = std::size_t{1} << 26;
// Beyond this, a load from anywhere in a buffer takes all that it ever held.
constexpr std::size_t most_searched_cells = 64;

// A value that is known, or else the elements that it may depend on.
struct Cell {
  Word value{};
  Set set = 0;
  bool is_known = false;

  bool operator==(const Cell& other) const {
    return is_known == other.is_known && set == other.set &&
           (!is_known || value.integer == other.value.integer);
  }
};

struct Buffer {
  std::vector<Cell> cells{};
  // Set once something was written at an unknown place; every cell may hold it.
  std::optional<Set> anywhere{};
  Set ever = 0;
};

struct Untraceable {};

class Tracer {
 public:
  Tracer(const Function& function, int argument, Trace& trace)
      : function_(function),
        usage_(function),
        argument_(argument),
        trace_(trace),
        sets_(trace.sets),
        control_(sets_.empty),
        values_(function.nodes.size()),
        buffers_(function.nodes.size()),
        rows_(function.nodes.size()),
        loops_(function.nodes.size()),
        terms_(function.nodes.size()) {
    find_terms(root, none, passes::find_dynamic(function, usage_));
  }

  void run(RegionId region) {
    for (const Id id : function_.in(region)) {
      if (is_pure(function_[id].op)) {
        values_[id] = compute(function_[id]);
      } else {
        execute(id, function_[id]);
      }
    }
  }

 private:
  using Place = std::pair<Id, std::size_t>;
  using Writes = std::map<Place, Cell>;

  // An empty `is_dynamic` marks the inside of a loop whose count the data do not fix.
  bool find_terms(RegionId region, Id loop, const std::vector<bool>& is_dynamic) {
    bool found = false;
    for (const Id id : function_.in(region)) {
      const Node& node = function_[id];
      if (is_term(function_, id)) {
        terms_[id] = &(trace_.terms[id] = {loop});
        found = true;
      } else if (node.op == Op::If) {
        found |= find_terms(node.body, loop, is_dynamic);
        found |= find_terms(node.otherwise, loop, is_dynamic);
      } else if (node.op == Op::For && !is_dynamic.empty() && !is_dynamic[id]) {
        if (!find_terms(node.body, id, is_dynamic)) continue;
        loops_[id] = &(trace_.loops[id] = {loop});
        found = true;
      } else if (is_loop(node.op)) {
        found |= find_terms(node.body, loop, {});
      }
    }
    return found;
  }

  [[nodiscard]] Cell known(Word value) const { return {value, sets_.empty, true}; }
  static Cell unknown(Set set) { return {.set = set}; }
  Cell either(const Cell& a, const Cell& b, Set choice) {
    return a.is_known && a == b ? a : unknown(sets_.join(sets_.join(a.set, b.set), choice));
  }

  Cell compute(const Node& node) {
    if (node.op == Op::Constant) return known(node.value());
    const Cell& first = values_[node[0]];
    if (node.op == Op::Select && first.is_known) {
      return values_[node[first.value.integer != 0 ? 1 : 2]];
    }
    Set set = sets_.empty;
    bool is_known = true;
    for (const Id operand : node.operands) {
      const Cell& cell = values_[operand];
      const bool decides = (node.op == Op::And || node.op == Op::Or) && cell.is_known &&
                           (cell.value.integer != 0) == (node.op == Op::Or);
      if (decides) return cell;
      set = sets_.join(set, cell.set);
      is_known = is_known && cell.is_known;
    }
    if (!is_known || node.op == Op::External) return unknown(set);
    return known(evaluate(node.op, function_[node[0]].type, first.value,
                          values_[node[node.operands.size() > 1 ? 1 : 0]].value,
                          values_[node.operands.back()].value));
  }

  Cell load(Id id, const Cell& index) {
    const Node& node = function_[id];
    const auto place = static_cast<std::size_t>(index.value.integer);
    if (node.op == Op::Table) {
      const Words& values = node.get<Table>().values;
      return index.is_known && place < values.size() ? known(values[place]) : unknown(index.set);
    }
    if (node.op == Op::Argument) {
      if (node.position() != argument_) return unknown(index.set);
      if (index.is_known && place < sets_.empty) return unknown(static_cast<Set>(place));
      return unknown(sets_.empty == 1 ? 0 : ElementSets::many);
    }
    const Buffer& buffer = buffers_[id];
    Set set = sets_.join(index.set, buffer.anywhere.value_or(sets_.empty));
    if (index.is_known && place < buffer.cells.size()) {
      return buffer.anywhere ? unknown(sets_.join(set, buffer.cells[place].set))
                             : buffer.cells[place];
    }
    if (buffer.cells.size() > most_searched_cells) return unknown(sets_.join(set, buffer.ever));
    for (const Cell& cell : buffer.cells) set = sets_.join(set, cell.set);
    return unknown(set);
  }

  void store(Id id, const Cell& index, const Cell& value) {
    Buffer& buffer = buffers_[id];
    const auto place = static_cast<std::size_t>(index.value.integer);
    if (index.is_known && place < buffer.cells.size()) {
      if (undo_ != nullptr && !usage_.contains(undecided_, id)) {
        undo_->try_emplace({id, place}, buffer.cells[place]);
      }
      buffer.cells[place] = value;
      if (buffer.cells.size() > most_searched_cells)
        buffer.ever = sets_.join(buffer.ever, value.set);
      return;
    }
    buffer.anywhere = sets_.join(sets_.join(index.set, value.set),
                                 sets_.join(control_, buffer.anywhere.value_or(sets_.empty)));
  }

  void allocate(Id id, const Cell& size) {
    const Node& node = function_[id];
    Buffer& buffer = buffers_[id];
    const bool is_sized = size.is_known && !usage_.is_reserved(id);
    buffer.cells.assign(is_sized ? std::max<std::int64_t>(size.value.integer, 0) : 0,
                        node.fill == Fill::Nothing ? unknown(sets_.empty)
                                                   : known(fill_value(node.fill, node.type)));
    buffer.anywhere = is_sized ? std::nullopt : std::optional(size.set);
    buffer.ever = sets_.empty;
  }

  // The positions of an array of a Call; one unknown position if they are not all known.
  template <class Visit>
  void for_each_position(const CallArray& array, const Visit& visit) {
    const Cell& offset = values_[array.offset];
    const Cell& rows = values_[array.rows];
    const Cell& columns = values_[array.columns];
    if (!offset.is_known || !rows.is_known || !columns.is_known) {
      visit(unknown(sets_.join(offset.set, sets_.join(rows.set, columns.set))));
      return;
    }
    for (std::int64_t k = 0; k < rows.value.integer * columns.value.integer; ++k) {
      visit(known({.integer = offset.value.integer + k}));
    }
  }

  void call(const Node& node) {
    Set set = sets_.empty;
    for (const CallArray& array : call_arrays(node)) {
      for_each_position(array, [&](const Cell& position) {
        if (array.is_output) {
          store(array.buffer, position, unknown(set));
        } else {
          set = sets_.join(set, load(array.buffer, position).set);
        }
      });
    }
  }

  void add_term(Trace::TracedTerm& term, const Cell& value) {
    const std::size_t row = rows_[term.loop];
    if (term.sets.size() <= row) term.sets.resize(row + 1, Trace::unreached);
    Set& set = term.sets[row];
    set = sets_.join(set == Trace::unreached ? sets_.empty : set, sets_.join(value.set, control_));
    if (set == ElementSets::many) throw Untraceable{};
  }

  // Runs a region that may not be reached, then undoes and returns what it wrote outside itself.
  Writes try_region(Id control, RegionId region, Set choice) {
    Writes writes;
    const auto saved = std::tuple(std::exchange(undo_, &writes), std::exchange(undecided_, control),
                                  std::exchange(control_, sets_.join(control_, choice)));
    run(region);
    std::tie(undo_, undecided_, control_) = saved;
    for (auto& [place, cell] : writes) std::swap(cell, cell_at(place));
    return writes;
  }

  Cell& cell_at(const Place& place) { return buffers_[place.first].cells[place.second]; }

  // Returns whether any cell changed.
  bool merge(Writes first, const Writes& second, Set choice) {
    for (const auto& [place, cell] : second) first.try_emplace(place, cell_at(place));
    bool has_changed = false;
    for (const auto& [place, cell] : first) {
      const auto other = second.find(place);
      const Cell merged =
          either(cell, other == second.end() ? cell_at(place) : other->second, choice);
      has_changed = has_changed || merged != cell_at(place);
      store(place.first, known({.integer = static_cast<std::int64_t>(place.second)}), merged);
    }
    return has_changed;
  }

  void branch(Id id, const Node& node) {
    const Cell condition = values_[node[0]];
    if (condition.is_known) {
      run(condition.value.integer != 0 ? node.body : node.otherwise);
      return;
    }
    Writes first = try_region(id, node.body, condition.set);
    merge(std::move(first), try_region(id, node.otherwise, condition.set), condition.set);
  }

  // What the buffers outside a loop may hold at unknown places.
  [[nodiscard]] std::vector<std::optional<Set>> scattered_by(Id loop) const {
    std::vector<std::optional<Set>> sets;
    function_.walk_inside(loop, [&](Id id) {
      for (const Id buffer : buffers_written(function_[id])) {
        if (!usage_.contains(loop, buffer)) sets.push_back(buffers_[buffer].anywhere);
      }
    });
    return sets;
  }

  // Any number of further iterations: until one more teaches nothing.
  void settle(Id id, const Node& node) {
    for (bool has_changed = true; has_changed;) {
      const Set choice = (node.op == Op::For ? values_[node[0]] : load(node[0], known({}))).set;
      values_[id] = unknown(choice);
      const auto before = scattered_by(id);
      has_changed = merge(try_region(id, node.body, choice), {}, choice);
      has_changed = has_changed || scattered_by(id) != before;
    }
  }

  void repeat(Id id, const Node& node) {
    const Cell count = values_[node[0]];
    Trace::Loop* loop = loops_[id];
    if (!count.is_known) {
      if (loop != nullptr) throw Untraceable{};
      settle(id, node);
      return;
    }
    if (loop != nullptr) loop->first_rows.resize(rows_[loop->outer] + 1, loop->outer_rows.size());
    for (std::int64_t step = 0; step < count.value.integer; ++step) {
      if (loop != nullptr) {
        rows_[id] = loop->outer_rows.size();
        if (rows_[id] == most_rows) throw Untraceable{};
        loop->outer_rows.push_back(rows_[loop->outer]);
      }
      values_[id] = known({.integer = step});
      run(node.body);
    }
  }

  // One whose end is known may never be reached by the program, and so need not end.
  void repeat_while(Id id, const Node& node) {
    const auto goes_on = [&] { return load(node[0], known({})); };
    while (undo_ == nullptr && goes_on().is_known && goes_on().value.integer != 0) run(node.body);
    if (goes_on() != known({})) settle(id, node);
  }

  void accumulate(const Node& node) {
    const Cell& index = values_[node[1]];
    const Cell& step = values_[node[2]];
    const Cell old = index.is_known ? load(node[0], index) : unknown(sets_.empty);
    store(node[0], index,
          old.is_known && step.is_known
              ? known(evaluate(Op::Add, function_[node[0]].type, old.value, step.value, {}))
              : unknown(sets_.join(old.set, step.set)));
  }

  void execute(Id id, const Node& node) {
    switch (node.op) {
      case Op::Alloc:
        return allocate(id, values_[node[0]]);
      case Op::Reserve:
        return store(node[0], unknown(sets_.empty), values_[node[1]]);
      case Op::Size:
      case Op::Load:
        values_[id] = load(node[0], node.op == Op::Load ? values_[node[1]] : unknown(sets_.empty));
        return;
      case Op::Store:
        return store(node[0], values_[node[1]], values_[node[2]]);
      case Op::Accumulate:
        return terms_[id] != nullptr ? add_term(*terms_[id], values_[node[2]]) : accumulate(node);
      case Op::Check:
        if (undo_ == nullptr && values_[node[0]] == known({})) throw Untraceable{};
        return;
      case Op::Call:
        return call(node);
      case Op::If:
        return branch(id, node);
      case Op::For:
        return repeat(id, node);
      case Op::While:
        return repeat_while(id, node);
      default:
        return;
    }
  }

  const Function& function_;
  Usage usage_;
  int argument_;
  Trace& trace_;
  ElementSets& sets_;
  // What decides whether this point is reached; the innermost such node; and what was there before
  // each write made under it.
  Set control_;
  Id undecided_ = none;
  Writes* undo_ = nullptr;
  // By node.
  std::vector<Cell> values_;
  std::vector<Buffer> buffers_;
  std::vector<std::size_t> rows_;
  std::vector<Trace::Loop*> loops_;
  std::vector<Trace::TracedTerm*> terms_;
};

}  // namespace

std::optional<Trace> trace(const Function& function, int argument, std::size_t elements) {
  Trace found{ElementSets(elements)};
  try {
    Tracer(function, argument, found).run(root);
  } catch (const Untraceable&) {
    return std::nullopt;
  }
  return found;
}

}  // namespace mixwell::discrete
