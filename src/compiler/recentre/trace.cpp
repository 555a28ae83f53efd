#include "compiler/recentre/trace.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace mixwell::recentre {
namespace {

using ir::Id, ir::Ids, ir::Node, ir::Op, ir::Type;

constexpr Id opaque = std::numeric_limits<Id>::max();
constexpr std::int64_t most_steps = 50'000'000;

// A known value if `node` is none; otherwise a node of the graph, or opaque.
struct Symbol {
  ir::Word word{};
  Id node = ir::none;

  [[nodiscard]] bool is_known() const { return node == ir::none; }
};

// Runs a function on known data and an unknown point.
class Tracer {
 public:
  Tracer(const ir::Function& function, std::int64_t dimension, Trace& result)
      : in_(function),
        result_(result),
        graph_(result.graph),
        dimension_(dimension),
        values_(function.nodes.size()),
        buffers_(function.nodes.size()) {}

  void run(ir::RegionId region) {
    steps_ += std::ssize(in_.in(region)) + 1;
    for (const Id id : in_.in(region)) execute(id, in_[id]);
  }

 private:
  [[nodiscard]] bool is_spent() const {
    return steps_ > most_steps || std::ssize(graph_.function().nodes) > 20'000 + 200 * dimension_;
  }

  Id node_of(const Symbol& value, Type type) {
    return value.is_known() ? graph_.constant(type, value.word) : value.node;
  }

  Symbol apply(Op op, const Ids& nodes) {
    const auto is_zero = [&](Id id) { return graph_.function().real(id) == 0.0; };
    if (std::ranges::count(nodes, opaque) > 0) return {.node = opaque};
    // The zeros of a triangular factor must not count as dependence.
    if (op == Op::Mul && std::ranges::any_of(nodes, is_zero)) return {};
    const Id id = graph_.apply(op, nodes);
    return graph_[id].op == Op::Constant ? Symbol{graph_[id].value()} : Symbol{.node = id};
  }

  Symbol apply(Op op, Type type, const Symbol& a, const Symbol& b) {
    if (a.is_known() && b.is_known()) return {ir::evaluate(op, type, a.word, b.word, {})};
    return apply(op, {node_of(a, type), node_of(b, type)});
  }

  Ids operand_nodes(const Node& node) {
    Ids nodes;
    for (const Id id : node.operands) nodes.push_back(node_of(values_[id], in_[id].type));
    return nodes;
  }

  Symbol compute(const Node& node) {
    const Ids& operands = node.operands;
    if (node.op == Op::Select && values_[node[0]].is_known()) {
      return values_[node[values_[node[0]].word.integer != 0 ? 1 : 2]];
    }
    if (!std::ranges::all_of(operands, [&](Id id) { return values_[id].is_known(); })) {
      return node.op == Op::External ? Symbol{.node = opaque} : apply(node.op, operand_nodes(node));
    }
    if (node.op == Op::External) {
      std::vector<double> reals;
      for (const Id id : operands) reals.push_back(values_[id].word.real);
      return {{.real = node.get<runtime::ScalarFunction>().call(reals.data())}};
    }
    return {ir::evaluate(node.op, in_[node[0]].type, values_[node[0]].word,
                         values_[operands[operands.size() > 1 ? 1 : 0]].word,
                         values_[operands.back()].word)};
  }

  Symbol load(Id buffer, std::int64_t index) {
    const auto is_within = [&](std::int64_t size) { return index >= 0 && index < size; };
    if (in_[buffer].op == Op::Table) {
      const ir::Words& table = in_[buffer].get<ir::Table>().values;
      if (is_within(std::ssize(table))) return {table[index]};
    } else if (in_[buffer].is_read_only) {
      if (is_within(dimension_)) return {.node = result_.node_of(index)};
    } else if (is_within(std::ssize(buffers_[buffer]))) {
      return buffers_[buffer][index];
    }
    return {.node = opaque};
  }

  void store(Id buffer, std::int64_t index, const Symbol& value) {
    if (index < 0 || index >= std::ssize(buffers_[buffer])) return;
    Symbol& place = buffers_[buffer][index];
    const Type type = in_[buffer].type;
    const bool is_guarded = guard_ != ir::none && !in_.is_inside(buffer, guarding_);
    place = is_guarded ? apply(Op::Select, {guard_, node_of(value, type), node_of(place, type)})
                       : value;
  }

  void write(const Node& node) {
    const Symbol index = values_[node[1]];
    if (!index.is_known()) return forget(node);
    const Symbol value = values_[node[2]];
    store(node[0], index.word.integer,
          node.op == Op::Store
              ? value
              : apply(Op::Add, in_[node[0]].type, load(node[0], index.word.integer), value));
  }

  void forget(const Node& node) {
    for (const Id buffer : buffers_written(node)) {
      steps_ += std::ssize(buffers_[buffer]);
      std::ranges::fill(buffers_[buffer], Symbol{.node = opaque});
    }
  }

  void allocate(Id buffer, const Symbol& size) {
    const std::int64_t count = size.is_known() ? std::max<std::int64_t>(size.word.integer, 0) : 0;
    steps_ += count;
    buffers_[buffer].assign(is_spent() ? 0 : count,
                            {fill_value(in_[buffer].fill, in_[buffer].type)});
  }

  // Where the condition varies, both branches run, and each store chooses its value.
  void branch(Id id, const Node& node) {
    const Symbol condition = values_[node[0]];
    if (condition.is_known()) return run(condition.word.integer != 0 ? node.body : node.otherwise);
    const Id outer = guard_;
    const lower::Scoped guarding(guarding_, id);
    const auto run_if = [&](const Symbol& holds, ir::RegionId region) {
      const Symbol both = outer == ir::none ? holds : apply(Op::And, {outer, holds.node});
      const lower::Scoped guard(guard_, node_of(both, Type::Bool));
      run(region);
    };
    run_if(condition, node.body);
    run_if(apply(Op::Not, {condition.node}), node.otherwise);
  }

  void repeat(Id id, const Node& node) {
    for (std::int64_t round = 0; !is_spent(); ++round) {
      const Symbol limit = node.op == Op::For ? values_[node[0]] : load(node[0], 0);
      if (!limit.is_known()) return in_.walk(node.body, [&](Id inner) { forget(in_[inner]); });
      if (node.op == Op::For ? round >= limit.word.integer : limit.word.integer == 0) return;
      values_[id] = {{.integer = node.is_descending ? limit.word.integer - 1 - round : round}};
      run(node.body);
    }
  }

  struct Matrix {
    Id buffer;
    std::int64_t offset, rows, columns;
  };
  Symbol at(const Matrix& a, std::int64_t i, std::int64_t j) {
    return load(a.buffer, a.offset + i + j * a.rows);
  }
  void set(const Matrix& a, std::int64_t i, std::int64_t j, const Symbol& value) {
    store(a.buffer, a.offset + i + j * a.rows, value);
  }
  Symbol add_product(Op op, const Symbol& sum, const Symbol& a, const Symbol& b) {
    return apply(op, Type::Real, sum, apply(Op::Mul, Type::Real, a, b));
  }

  void multiply(const Matrix& a, const Matrix& b, const Matrix& product) {
    for (std::int64_t j = 0; j < b.columns; ++j) {
      for (std::int64_t i = 0; i < a.rows; ++i) {
        Symbol sum;
        for (std::int64_t k = 0; k < a.columns; ++k) {
          sum = add_product(Op::Add, sum, at(a, i, k), at(b, k, j));
        }
        set(product, i, j, sum);
      }
    }
  }

  void factorise(const Matrix& a, const Matrix& factor) {
    for (std::int64_t i = 0; i < a.rows; ++i) {
      for (std::int64_t j = i + 1; j < a.rows; ++j) set(factor, i, j, {});
      for (std::int64_t j = 0; j <= i; ++j) {
        Symbol rest = at(a, i, j);
        for (std::int64_t k = 0; k < j; ++k) {
          rest = add_product(Op::Sub, rest, at(factor, i, k), at(factor, j, k));
        }
        set(factor, i, j,
            i == j ? apply(Op::Sqrt, {node_of(rest, Type::Real)})
                   : apply(Op::Div, Type::Real, rest, at(factor, j, j)));
      }
    }
  }

  // Follows the kernels that correlated effects pass through, while they are small.
  void call(const Node& node) {
    constexpr std::int64_t most_terms = 24;
    forget(node);
    std::vector<Matrix> arrays;
    for (const ir::CallArray& array : call_arrays(node)) {
      const Symbol offset = values_[array.offset];
      const Symbol rows = values_[array.rows];
      const Symbol columns = values_[array.columns];
      if (!offset.is_known() || !rows.is_known() || !columns.is_known()) return;
      arrays.push_back(
          {array.buffer, offset.word.integer, rows.word.integer, columns.word.integer});
    }
    const std::string& name = node.get<runtime::Operation>().name();
    if (arrays.empty() || arrays[0].columns > most_terms) return;
    if (name == "cholesky_kernel") factorise(arrays[0], arrays[1]);
    if (name == "multiply_kernel" && arrays[2].rows * arrays[2].columns <= dimension_) {
      multiply(arrays[0], arrays[1], arrays[2]);
    }
  }

  void record(const Node& node) {
    Ids operands = operand_nodes(node);
    if (is_spent() || std::ranges::count(operands, opaque) > 0) return;
    result_.entries.push_back({static_cast<Mark>(node.key()), std::move(operands)});
  }

  void execute(Id id, const Node& node) {
    switch (node.op) {
      case Op::Constant:
        values_[id] = {node.value()};
        return;
      case Op::Table:
      case Op::Argument:
        return;
      case Op::Alloc:
        return allocate(id, values_[node[0]]);
      case Op::Reserve:
        return allocate(node[0], values_[node[1]]);
      case Op::Size:
        values_[id] = {{.integer = std::ssize(buffers_[node[0]])}};
        return;
      case Op::Load:
        values_[id] =
            load(node[0], values_[node[1]].is_known() ? values_[node[1]].word.integer : -1);
        return;
      case Op::Store:
      case Op::Accumulate:
        return write(node);
      case Op::If:
        return branch(id, node);
      case Op::For:
      case Op::While:
        return repeat(id, node);
      case Op::Call:
        return call(node);
      case Op::Record:
        return record(node);
      default:
        forget(node);
        values_[id] = is_pure(node.op) ? compute(node) : Symbol{.node = opaque};
    }
  }

  const ir::Function& in_;
  Trace& result_;
  ir::Builder& graph_;
  std::int64_t dimension_;
  std::vector<Symbol> values_;
  std::vector<std::vector<Symbol>> buffers_;
  // The condition under which the current region runs, and the innermost If that is part of it.
  Id guard_ = ir::none;
  Id guarding_ = ir::none;
  std::int64_t steps_ = 0;
};

}  // namespace

Trace trace(const ir::Function& marked, std::int64_t dimension) {
  Trace result;
  result.point = result.graph.argument_of_size(0, dimension, true);
  Tracer(marked, dimension, result).run(ir::root);
  return result;
}

}  // namespace mixwell::recentre
