#include "compiler/recentre/trace.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "compiler/ir/partial_evaluator.hpp"

namespace mixwell::recentre {
namespace {

using ir::Id, ir::Ids, ir::Node, ir::Op, ir::Type;

constexpr Id opaque = std::numeric_limits<Id>::max();
constexpr std::int64_t most_steps = 50'000'000;

struct OutOfProportion {};

// An unknown value is a node of the graph, or opaque.
class GraphTracer : public ir::PartialEvaluator<GraphTracer, Id> {
 public:
  GraphTracer(const ir::Function& function, std::int64_t dimension, Trace& result)
      : PartialEvaluator(function, opaque),
        result_(result),
        graph_(result.graph),
        dimension_(dimension) {}

 private:
  friend PartialEvaluator;

  void spend(std::int64_t steps) {
    steps_ += steps;
    if (steps_ > most_steps || std::ssize(graph_.function().nodes) > 20'000 + 200 * dimension_)
      throw OutOfProportion{};
  }

  static Id join(Id /*a*/, Id /*b*/) { return opaque; }

  Id node_of(const Value& value) {
    return value.is_known() ? graph_.constant(value.type, value.word) : value.unknown;
  }

  Value combine(Op op, Values operands) {
    Ids nodes;
    for (const Value& operand : operands) nodes.push_back(node_of(operand));
    if (op == Op::External || std::ranges::count(nodes, opaque) > 0) return unknown(opaque);
    // The zeros of a triangular factor must not count as dependence.
    const auto is_zero = [&](Id id) { return graph_.function().real(id) == 0.0; };
    if (op == Op::Mul && std::ranges::any_of(nodes, is_zero)) return known({}, Type::Real);
    const Id id = graph_.apply(op, nodes);
    return graph_[id].op == Op::Constant ? known(graph_[id].value(), graph_[id].type) : unknown(id);
  }

  Value argument(const Node& node, const Value& index) {
    const std::int64_t at = index.is_known() && node.is_read_only ? index.word.integer : -1;
    return unknown(at >= 0 && at < dimension_ ? result_.node_of(at) : opaque);
  }

  void forget(const Node& node) {
    for (const Id buffer : buffers_written(node)) {
      spend(size_of(buffer));
      for (std::int64_t k = 0; k < size_of(buffer); ++k) store(buffer, known(k), unknown(opaque));
    }
  }

  void begin_round(Id loop) { spend(std::ssize(in_.in(in_[loop].body)) + 1); }
  void settle(Id loop) {
    in_.walk_inside(loop, [&](Id inner) { forget(in_[inner]); });
  }

  struct Matrix {
    Id buffer;
    std::int64_t offset, rows, columns;
  };
  Value at(const Matrix& a, std::int64_t i, std::int64_t j) {
    return load(a.buffer, known(a.offset + i + j * a.rows));
  }
  void set(const Matrix& a, std::int64_t i, std::int64_t j, const Value& value) {
    store(a.buffer, known(a.offset + i + j * a.rows), value);
  }
  Value add_product(Op op, const Value& sum, const Value& a, const Value& b) {
    return apply(op, Type::Real, {sum, apply(Op::Mul, Type::Real, {a, b})});
  }

  void multiply(const Matrix& a, const Matrix& b, const Matrix& product) {
    for (std::int64_t j = 0; j < b.columns; ++j) {
      for (std::int64_t i = 0; i < a.rows; ++i) {
        Value sum = known({}, Type::Real);
        for (std::int64_t k = 0; k < a.columns; ++k) {
          sum = add_product(Op::Add, sum, at(a, i, k), at(b, k, j));
        }
        set(product, i, j, sum);
      }
    }
  }

  void factorise(const Matrix& a, const Matrix& factor) {
    for (std::int64_t i = 0; i < a.rows; ++i) {
      for (std::int64_t j = i + 1; j < a.rows; ++j) set(factor, i, j, known({}, Type::Real));
      for (std::int64_t j = 0; j <= i; ++j) {
        Value rest = at(a, i, j);
        for (std::int64_t k = 0; k < j; ++k) {
          rest = add_product(Op::Sub, rest, at(factor, i, k), at(factor, j, k));
        }
        set(factor, i, j,
            i == j ? apply(Op::Sqrt, Type::Real, {rest})
                   : apply(Op::Div, Type::Real, {rest, at(factor, j, j)}));
      }
    }
  }

  // Follows the kernels that correlated effects pass through, while they are small.
  void call(const Node& node) {
    constexpr std::int64_t most_terms = 24;
    forget(node);
    std::vector<Matrix> arrays;
    for (const ir::CallArray& array : call_arrays(node)) {
      const Value offset = values_[array.offset];
      const Value rows = values_[array.rows];
      const Value columns = values_[array.columns];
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
    Ids operands;
    for (const Id id : node.operands) operands.push_back(node_of(values_[id]));
    spend(0);
    if (std::ranges::count(operands, opaque) > 0) return;
    result_.entries.push_back({static_cast<Mark>(node.key()), std::move(operands)});
  }

  void execute(Id id, const Node& node) {
    if (node.op == Op::Call) return call(node);
    if (node.op == Op::Record) return record(node);
    // Spoiling each cell, rather than the whole buffer, lets later stores mend them.
    if ((node.op == Op::Store || node.op == Op::Accumulate) && !values_[node[1]].is_known())
      return forget(node);
    if (node.op == Op::Alloc || node.op == Op::Reserve)
      spend(values_[node.operands.back()].word.integer);
    PartialEvaluator::execute(id, node);
  }

  Trace& result_;
  ir::Builder& graph_;
  std::int64_t dimension_;
  std::int64_t steps_ = 0;
};

}  // namespace

Trace trace(const ir::Function& marked, std::int64_t dimension) {
  Trace result;
  result.point = result.graph.argument_of_size(0, dimension, true);
  try {
    GraphTracer(marked, dimension, result).run(ir::root);
  } catch (const OutOfProportion&) {  // NOLINT(bugprone-empty-catch): the marks so far still serve
  }
  return result;
}

}  // namespace mixwell::recentre
