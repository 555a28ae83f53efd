// Splits a function in two. The static part runs here, once, and records each value that the rest
// needs, for every iteration of the loops around it. The rest then reads those columns.

#include <algorithm>
#include <cstdlib>
#include <map>
#include <vector>

#include "compiler/ir/executable.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/binding_times.hpp"
#include "compiler/passes/columns.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

// What becomes of a node in the dynamic part.
enum class Fate : std::uint8_t { Dropped, Kept, Recorded };

// The keys of the machine's columns.
std::int64_t value_key(Id id) { return 3 * std::int64_t{id}; }
std::int64_t first_row_key(Id loop) { return value_key(loop) + 1; }
std::int64_t total_rows_key(Id loop) { return value_key(loop) + 2; }

struct Division {
  explicit Division(const Function& source)
      : function(source),
        usage(source),
        is_dynamic(find_dynamic(source, usage)),
        fates(source.nodes.size(), Fate::Dropped),
        has_rows(source.nodes.size()) {
    source.walk(root, [&](Id id) {
      if (is_dynamic[id]) keep(id);
      const Op op = source[id].op;
      has_work = has_work || (!is_dynamic[id] && op == Op::Check);
    });
  }

  // The innermost static loop around a node, whose iterations are the rows of its column.
  [[nodiscard]] Id row_loop(Id id) const {
    do {
      id = function.parent(id);
    } while (id != none && (is_dynamic[id] || !is_loop(function[id].op)));
    return id;
  }

  void keep(Id id) {
    if (id == none || fates[id] == Fate::Kept) return;
    fates[id] = Fate::Kept;
    keep(function.parent(id));
    if (function[id].op == Op::While && !is_dynamic[id]) {
      count_rows(id);
      return;
    }
    for (const Id operand : function[id].operands) need(operand);
  }

  void need(Id id) {
    if (id == none || is_dynamic[id] || fates[id] != Fate::Dropped) return;
    const Node& node = function[id];
    const bool is_repeatable =
        is_pure(node.op) || (node.op == Op::Load && function[node[0]].op == Op::Table);
    if (is_cheap(id) || (is_repeatable && expected_runs(function, id) > most_rows)) {
      keep(id);
      return;
    }
    fates[id] = Fate::Recorded;
    has_work = true;
    count_rows(row_loop(id));
  }

  void count_rows(Id loop) {
    for (; loop != none; loop = row_loop(loop)) has_work = has_rows[loop] = true;
  }

  // Whether computing it again costs no more than reading a column would.
  [[nodiscard]] bool is_cheap(Id id) const {
    const Node& node = function[id];
    if (node.op == Op::Constant || node.op == Op::For || node.op == Op::Table) return true;
    if (row_loop(id) == none) return false;
    const bool is_table_load = node.op == Op::Load && function[node[0]].op == Op::Table;
    if (!is_table_load && node.type != Type::Int) return false;
    const Linear form(function, is_table_load ? node[1] : id);
    int loaded = 0;
    bool is_consecutive = false;
    for (const auto& [term, factor] : form.terms) {
      if (term == id) return false;
      const bool is_index = function[term].op == Op::For;
      is_consecutive = is_consecutive || (is_index && std::abs(factor) == 1);
      loaded += !is_index && row_loop(term) == row_loop(id) ? 1 : 0;
    }
    return is_table_load ? loaded == 0 && is_consecutive : loaded <= 1;
  }

  const Function& function;
  // A ragged loop may run far less often than expected.
  double most_rows = 2 * most_rows_for(function);
  Usage usage;
  std::vector<bool> is_dynamic;
  std::vector<Fate> fates;
  std::vector<bool> has_rows;
  bool has_work = false;
};

class StaticPart : public Rewriter {
 public:
  explicit StaticPart(const Division& division)
      : Rewriter(division.function), division_(division) {}

  Function build() {
    rows_[none] = out.integer(0);
    visit_region(root);
    for (const auto& [loop, counter] : counters_)
      record(total_rows_key(loop), none, out.load(counter));
    for (const Id id : in.in(root)) {
      if (in[id].op != Op::Alloc || division_.fates[id] != Fate::Recorded) continue;
      const Id size = out.append({.op = Op::Size, .type = Type::Int, .operands = {mapped(id)}});
      out.export_buffer(mapped(id), size, id);
    }
    return out.finish();
  }

 private:
  void record(std::int64_t key, Id loop, Id value) {
    out.append({.op = Op::Record, .operands = {rows_[loop], value}, .payload = OutputKey{key}});
  }

  void visit(Id id) override {
    const Node& node = in[id];
    if (division_.is_dynamic[id]) {
      if (is_control(node.op)) visit_region(node.body);
      if (node.op == Op::If) visit_region(node.otherwise);
    } else if (division_.has_rows[id]) {
      visit_counted_loop(id);
    } else {
      copy(id);
      if (division_.fates[id] == Fate::Recorded && node.op != Op::Alloc) {
        record(value_key(id), division_.row_loop(id), mapped(id));
      }
    }
  }

  void visit_counted_loop(Id id) {
    const Id outer = division_.row_loop(id);
    const Id counter = counters_[id] = out.alloc_in(root, Type::Int, out.integer(1), Fill::Zero);
    const Id first = out.load(counter);
    record(first_row_key(id), outer, first);
    open_copy(id);
    rows_[id] = out.load(counter);
    out.accumulate(counter, out.integer(1));
    visit_region(in[id].body);
    out.close();
    if (in[id].op == Op::While) record(value_key(id), outer, out.sub(out.load(counter), first));
  }

  const Division& division_;
  std::map<Id, Id> counters_, rows_;
};

class DynamicPart : public Rewriter {
 public:
  DynamicPart(const Division& division, runtime::Machine& results)
      : Rewriter(division.function), division_(division), results_(results), reader_(out) {
    rows_[none] = out.integer(0);
  }

 private:
  Id read(std::int64_t key, Type type, Id loop) {
    runtime::Column& column = results_.columns[key];
    if (column.is_constant()) return out.constant(type, column.first());
    const std::int64_t rows = results_.columns[total_rows_key(loop)].first().integer;
    return reader_.read(type, make_column(type, column.take(rows)), rows_[loop]);
  }

  void visit(Id id) override {
    const Node& node = in[id];
    const Fate fate = division_.fates[id];
    if (fate == Fate::Recorded) {
      map(id, node.op == Op::Alloc ? out.table(node.type, std::move(results_.exports[id]))
                                   : read(value_key(id), node.type, division_.row_loop(id)));
    } else if (fate == Fate::Kept && division_.has_rows[id]) {
      const Id outer = division_.row_loop(id);
      const Id first = read(first_row_key(id), Type::Int, outer);
      out.loop(node.op == Op::While ? read(value_key(id), Type::Int, outer) : mapped(node[0]),
               [&](Id index) {
                 map(id, index);
                 rows_[id] = out.add(first, index);
                 visit_region(node.body);
               });
    } else if (fate == Fate::Kept) {
      copy(id);
    }
  }

  const Division& division_;
  runtime::Machine& results_;
  ColumnReader reader_;
  std::map<Id, Id> rows_;
};

}  // namespace

Function stage(const Function& function, const Context& /*context*/) {
  // One with no arguments runs only once, and had better do so as machine code.
  const auto is_argument = [&](Id id) { return function[id].op == Op::Argument; };
  if (std::ranges::none_of(function.in(root), is_argument)) return function;
  const Division division(function);
  if (!division.has_work) return function;
  runtime::Machine results;
  const auto static_part = interpret(StaticPart(division).build(), OutOfBounds::IsIgnored);
  // A static check that fails does so at every point, and is best reported from there.
  if (static_part->run(results, nullptr) != Status::Done) return function;
  return DynamicPart(division, results).rewrite();
}

}  // namespace mixwell::passes
