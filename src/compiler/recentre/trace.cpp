#include "compiler/recentre/trace.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/memory.hpp"
#include "compiler/autodiff/reverse.hpp"
#include "compiler/ir/partial_evaluator.hpp"
#include "compiler/ir/rewriter.hpp"
#include "compiler/ir/usage.hpp"
#include "mixwell/interrupt.hpp"

namespace mixwell::recentre {
namespace {

using ir::Node, ir::Type;

// A row of a regression takes about a dozen.
constexpr Id most_nodes = 16'000'000;
constexpr std::int64_t most_traced_steps = 120'000'000;
// By the end of the analysis.
constexpr double bytes_for_a_node = 100;
// A product or a solve of matrices is written out only if it has no more terms for each element.
constexpr std::int64_t most_terms = 24;

class Stripper : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

  ir::Function strip() {
    total_ = out.slot(Type::Real);
    visit_region(ir::root);
    out.accumulate(out.argument_of_size(autodiff::result_argument, 1, false), out.load(total_));
    return out.finish();
  }

 private:
  void visit(Id id) override {
    const Op op = in[id].op;
    if (in.is_argument(id, autodiff::result_argument)) return map(result_ = id, total_);
    if (op == Op::If && result_ != ir::none) return copy_branch(id);
    if (op == Op::Call && solves_long_vectors(in[id])) return multiply_by_inverse(id);
    if (op != Op::Check && op != Op::Write && op != Op::Print) copy(id);
  }

  // With a total of its own, so that a choice between branches does not take in all earlier terms.
  void copy_branch(Id id) {
    const Id outer = mapped(result_);
    const Id own = out.slot(Type::Real);
    map(result_, own);
    copy(id);
    map(result_, outer);
    out.accumulate(outer, out.load(own));
  }

  [[nodiscard]] bool solves_long_vectors(const Node& call) const {
    if (call.get<runtime::Operation>().name() != "lower_solve_kernel" || call.region != ir::root)
      return false;
    const ir::CallArray sides = call_arrays(call)[1];
    const std::int64_t length = in.integer(sides.rows).value_or(0);
    return length > most_terms &&
           static_cast<double>(length * length) * in[sides.columns].range.high < most_nodes;
  }

  // The inverse is a matrix of factors, where substitution would make ever longer products of them.
  void multiply_by_inverse(Id id) {
    Node call = in[id];
    call.operands = mapped_operands(id);
    const std::vector<ir::CallArray> given = call_arrays(call);
    const Id size = given[0].rows;
    const Id zero = out.integer(0);
    const auto place = [&](Id offset, Id i, Id j) {
      return out.add(offset, out.add(i, out.mul(j, size)));
    };
    const Id identity = out.alloc(Type::Real, out.mul(size, size), ir::Fill::Zero);
    const Id inverse = out.alloc(Type::Real, out.mul(size, size), ir::Fill::Zero);
    out.loop(size, [&](Id i) { out.store(identity, place(zero, i, i), out.real(1)); });
    out.copy(call, ir::call_operands(
                       {given[0], {identity, zero, size, size}, {inverse, zero, size, size}}));
    out.loop(given[1].columns, [&](Id j) {
      out.loop(size, [&](Id i) {
        const Id sum = out.slot(Type::Real);
        out.loop(out.add(i, out.integer(1)), [&](Id k) {
          out.accumulate(sum, out.mul(out.load(inverse, place(zero, i, k)),
                                      out.load(given[1].buffer, place(given[1].offset, k, j))));
        });
        out.store(given[2].buffer, place(given[2].offset, i, j), out.load(sum));
      });
    });
  }

  Id result_ = ir::none;
  Id total_ = ir::none;
};

// An unknown value is a node of the graph.
class Tracer : public ir::PartialEvaluator<Tracer, Id> {
 public:
  explicit Tracer(Trace& result)
      : PartialEvaluator(result.function, Graph::opaque), result_(result), graph_(result.graph) {}

  void trace() {
    run(ir::root);
    for (const Id id : in_.in(ir::root)) {
      if (has_lost_track_ || in_[id].op != Op::Alloc || in_[id].type != Type::Real) continue;
      Trace::Buffer& buffer = result_.buffers.emplace_back(Trace::Buffer{id, {}});
      for (std::int64_t k = 0; k < size_of(id); ++k)
        buffer.elements.push_back(node_of(load(id, known(k))));
    }
  }

 private:
  friend PartialEvaluator;

  void spend(std::int64_t steps) {
    steps_ += steps;
    if (steps_ > most_traced_steps || graph_.size() > most_nodes) throw OutOfProportion{};
    if (steps_ < next_look_) return;
    next_look_ = steps_ + most_traced_steps / 100;
    check_stop();
    if (!base::has_room_for(bytes_for_a_node * graph_.size())) throw OutOfProportion{};
  }

  static Id join(Id /*a*/, Id /*b*/) { return Graph::opaque; }

  Id node_of(const Value& value) {
    return value.is_known() ? graph_.constant(value.type, value.word) : value.unknown;
  }
  Value value_of(Id id) {
    return graph_.op(id) == Op::Constant ? known(graph_.word(id), graph_.type(id)) : unknown(id);
  }

  [[nodiscard]] Type type_of(Id id) const {
    const Op op = graph_.op(id);
    if (op == Op::Select) return choice_types_.at(id);
    if (op >= Op::Less && op <= Op::Not) return Type::Bool;
    return op == Op::ToInt ? Type::Int : op == Op::ToReal ? Type::Real : graph_.type(id);
  }

  // Of a condition that only guards against a real's being exactly some number.
  [[nodiscard]] std::optional<bool> usual_truth(Id id, int depth) const {
    constexpr int deepest = 4;
    const Op op = graph_.op(id);
    if (op == Op::Equal && graph_.type(id) == Type::Real) {
      const auto is_number = [&](Id x) { return graph_.op(x) == Op::Constant; };
      if (std::ranges::any_of(graph_.operands(id), is_number)) return false;
    }
    if (depth == deepest || (op != Op::Not && op != Op::And && op != Op::Or)) return std::nullopt;
    const std::optional<bool> a = usual_truth(graph_.operand(id, 0), depth + 1);
    if (op == Op::Not) return a ? std::optional(!*a) : a;
    const std::optional<bool> b = usual_truth(graph_.operand(id, 1), depth + 1);
    const bool decides = op == Op::Or;
    return a == decides || b == decides ? std::optional(decides) : a && b ? a : std::nullopt;
  }

  Value combine(Op op, Values operands) {
    ir::SmallVector<Id, 3> nodes;
    for (const Value& operand : operands) nodes.push_back(node_of(operand));
    if (op == Op::Select) {
      const auto is_failure = [&](Id id) {
        return type_of(id) == Type::Real && !std::isfinite(graph_.real(id).value_or(0));
      };
      if (is_failure(nodes[1]) || is_failure(nodes[2]))
        return operands[is_failure(nodes[1]) ? 2 : 1];
      if (const auto holds = usual_truth(nodes[0], 0)) return operands[*holds ? 1 : 2];
    }
    if (op == Op::WithPartials)
      return unknown(graph_.add({{.op = op}, {nodes.begin(), nodes.end()}}));
    const Id id = graph_.apply(op, type_of(nodes[0]), {nodes.data(), nodes.size()});
    if (op == Op::Select) choice_types_.try_emplace(id, type_of(nodes[1]));
    return value_of(id);
  }

  Value external(const Node& node, Values operands) {
    Graph::Call call{node};
    for (const Value& operand : operands) call.inputs.push_back(node_of(operand));
    return unknown(graph_.add(std::move(call)));
  }

  Value argument(const Node& /*node*/, const Value& index) {
    const std::int64_t at = index.is_known() ? index.word.integer : -1;
    if (at < 0 || std::cmp_greater_equal(at, graph_.dimension())) return function_of(index, index);
    return unknown(Graph::coordinate(at));
  }

  // Spoiling each cell, rather than the whole buffer, lets later stores mend them. A sum keeps the
  // terms that it had.
  void forget(const Node& node) {
    has_lost_track_ = true;
    const Value lost = unknown(Graph::opaque);
    for (const Id buffer : buffers_written(node)) {
      spend(size_of(buffer));
      for (std::int64_t k = 0; k < size_of(buffer); ++k) {
        const bool adds = node.op == Op::Accumulate;
        store(buffer, known(k),
              adds ? apply(Op::Add, in_[buffer].type, {load(buffer, known(k)), lost}) : lost);
      }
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

  void multiply(const Matrix& a, bool is_transposed, const Matrix& b, const Matrix& product) {
    for (std::int64_t j = 0; j < product.columns; ++j) {
      for (std::int64_t i = 0; i < product.rows; ++i) {
        spend(b.rows);
        Value sum = known({}, Type::Real);
        for (std::int64_t k = 0; k < b.rows; ++k)
          sum = add_product(Op::Add, sum, is_transposed ? at(a, k, i) : at(a, i, k), at(b, k, j));
        set(product, i, j, sum);
      }
    }
  }

  void solve_lower(const Matrix& a, const Matrix& b, const Matrix& x) {
    for (std::int64_t j = 0; j < b.columns; ++j) {
      spend(b.rows * b.rows);
      for (std::int64_t i = 0; i < b.rows; ++i) {
        Value rest = at(b, i, j);
        for (std::int64_t k = 0; k < i; ++k)
          rest = add_product(Op::Sub, rest, at(a, i, k), at(x, k, j));
        set(x, i, j, apply(Op::Div, Type::Real, {rest, at(a, i, i)}));
      }
    }
  }

  void keep_whole(const Node& node, std::span<const Matrix> arrays) {
    const std::size_t inputs = arrays.size() - node.get<runtime::Operation>().outputs();
    Graph::Call call{node};
    for (const Matrix& array : arrays) {
      const std::int64_t size = array.rows * array.columns;
      spend(size);
      if (call.shapes.size() >= inputs) call.outputs += size;
      for (std::int64_t k = 0; call.shapes.size() < inputs && k < size; ++k)
        call.inputs.push_back(node_of(at(array, k, 0)));
      call.shapes.push_back({array.rows, array.columns});
    }
    Id output = graph_.add(std::move(call));
    for (const Matrix& array : arrays.subspan(inputs)) {
      for (std::int64_t k = 0; k < array.rows * array.columns; ++k)
        set(array, k, 0, unknown(++output));
    }
  }

  // Writes out the linear kernels, through which latent effects stay linear.
  void call(const Node& node) {
    const auto& operation = node.get<runtime::Operation>();
    std::vector<Matrix> m;
    for (const ir::CallArray& array : call_arrays(node)) {
      const Value offset = values_[array.offset];
      const Value rows = values_[array.rows];
      const Value columns = values_[array.columns];
      if (!offset.is_known() || !rows.is_known() || !columns.is_known() || operation.has_effects())
        return forget(node);
      m.push_back({array.buffer, offset.word.integer, rows.word.integer, columns.word.integer});
    }
    const std::string& name = operation.name();
    const bool is_transposed = name == "transposed_multiply_kernel";
    if ((is_transposed || name == "multiply_kernel") &&
        std::min({m[1].rows, m[2].rows, m[2].columns}) <= most_terms) {
      return multiply(m[0], is_transposed, m[1], m[2]);
    }
    if (name == "lower_solve_kernel" && m[0].rows <= most_terms)
      return solve_lower(m[0], m[1], m[2]);
    keep_whole(node, m);
    for (std::int64_t j = 0; name == "cholesky_kernel" && j < m[1].columns; ++j) {
      for (std::int64_t i = 0; i < j; ++i) set(m[1], i, j, known({}, Type::Real));
    }
  }

  void execute(Id id, const Node& node) {
    if (node.op == Op::Call) return call(node);
    if (node.op == Op::Store || node.op == Op::Accumulate) {
      if (!values_[node[1]].is_known()) return forget(node);
      if (in_[node[0]].op == Op::Argument) {
        result_.log_density = node_of(values_[node[2]]);
        return;
      }
      const std::int64_t place = values_[node[1]].word.integer;
      if (place < 0 || place >= size_of(node[0])) has_lost_track_ = true;
    }
    if (node.op == Op::Alloc || node.op == Op::Reserve)
      spend(values_[node.operands.back()].word.integer);
    PartialEvaluator::execute(id, node);
    if (node.op == Op::Load && values_[id] == unknown(Graph::opaque)) has_lost_track_ = true;
  }

  Trace& result_;
  Graph& graph_;
  // Kept, since a running maximum is a chain of choices as long as the data.
  std::unordered_map<Id, Type> choice_types_;
  std::int64_t steps_ = 0;
  std::int64_t next_look_ = most_traced_steps / 100;
  // Of an index or a loop.
  bool has_lost_track_ = false;
};

}  // namespace

Trace trace(const ir::Function& density, std::size_t dimension) {
  Trace result{Stripper(density).strip(), Graph(dimension)};
  // Costs count a special function as some twenty additions.
  constexpr double cost_of_a_node = 8;
  if (ir::expected_cost(result.function, ir::root) > cost_of_a_node * most_nodes)
    throw OutOfProportion{};
  Tracer(result).trace();
  return result;
}

}  // namespace mixwell::recentre
