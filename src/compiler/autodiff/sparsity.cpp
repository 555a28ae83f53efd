// Two coordinates have an entry in the Hessian only if they meet in a nonlinear operation that
// reaches the result. The function is run on its data, to a graph that keeps no more than that.

#include "compiler/autodiff/sparsity.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "compiler/autodiff/reverse.hpp"
#include "compiler/ir/decisions.hpp"
#include "compiler/ir/partial_evaluator.hpp"

namespace mixwell::autodiff {
namespace {

using namespace ir;

// These keep the search to a few seconds and a few hundred megabytes.
constexpr std::size_t most_vertices = std::size_t{1} << 23;
constexpr std::size_t most_entries = std::size_t{1} << 23;
constexpr std::size_t most_entries_a_row = 256;
constexpr std::size_t most_rounds = std::size_t{1} << 24;

struct TooCostly {};

// Vertex 0 stands for whatever has no derivative, and the next ones for the coordinates.
using Vertex = std::uint32_t;
constexpr Vertex fixed_vertex = 0;

struct Operation {
  enum class Kind : std::uint8_t {
    Sum,      // linear in both together, at least piece by piece
    Product,  // linear in each
    Curve,    // any function of the first
  };
  Kind kind = Kind::Sum;
  Vertex first = fixed_vertex, second = fixed_vertex;
};
using Kind = Operation::Kind;

class Tracer : public PartialEvaluator<Tracer, Vertex> {
 public:
  Tracer(const Function& function, std::size_t dimension)
      : PartialEvaluator(function, fixed_vertex), graph(dimension + 1), dimension_(dimension) {}

  std::vector<Operation> graph;
  Vertex result = fixed_vertex;

 private:
  friend PartialEvaluator;

  Vertex add(Operation operation) {
    if (graph.size() >= most_vertices) throw TooCostly{};
    graph.push_back(operation);
    return static_cast<Vertex>(graph.size() - 1);
  }
  Vertex join(Vertex a, Vertex b) {
    if (a == fixed_vertex || b == fixed_vertex || a == b) return std::max(a, b);
    return add({Kind::Sum, a, b});
  }
  Vertex curve(Vertex a) {
    return a == fixed_vertex || graph[a].kind == Kind::Curve ? a : add({Kind::Curve, a});
  }
  Vertex product(Vertex a, Vertex b) {
    return a == fixed_vertex || b == fixed_vertex ? std::max(a, b) : add({Kind::Product, a, b});
  }

  Value combine(Op op, Values x) {
    if (rounds_to_whole(op) || (op >= Op::Less && op <= Op::Not)) return unknown(fixed_vertex);
    if (op == Op::Div) return unknown(product(x[0].unknown, curve(x[1].unknown)));
    if (op == Op::Mul || op == Op::Scale) {
      const bool is_zero = x[0].is_zero() || x[1].is_zero();
      return unknown(is_zero ? fixed_vertex : product(x[0].unknown, x[1].unknown));
    }
    Vertex all = fixed_vertex;
    for (const Value& operand : x) all = join(all, operand.unknown);
    return unknown(op <= Op::Abs ? all : curve(all));
  }

  [[nodiscard]] Value argument(const Node& node, const Value& index) {
    if (node.position() == result_argument) return unknown(result);
    if (node.position() != point_argument) return unknown(fixed_vertex);
    if (!index.is_known()) throw TooCostly{};
    const auto place = static_cast<std::size_t>(index.word.integer);
    return unknown(place < dimension_ ? static_cast<Vertex>(place + 1) : fixed_vertex);
  }

  void execute(Id id, const Node& node) {
    if (node.op == Op::Call) return trace_call(node);
    const bool writes = node.op == Op::Store || node.op == Op::Accumulate;
    if (!writes || !in_.is_argument(node[0], result_argument))
      return PartialEvaluator::execute(id, node);
    result = join(result, values_[node[2]].unknown);
  }

  template <class Visit>
  void for_each_place(const CallArray& array, const Visit& visit) {
    const Value size = apply(Op::Mul, Type::Int, {values_[array.rows], values_[array.columns]});
    const Value offset = values_[array.offset];
    if (!size.is_known() || !offset.is_known()) return visit(unknown(fixed_vertex));
    for (std::int64_t k = 0; k < size.word.integer; ++k) visit(known(offset.word.integer + k));
  }

  void trace_call(const Node& node) {
    Vertex inputs = fixed_vertex;
    for (const CallArray& array : call_arrays(node)) {
      if (array.is_output) inputs = curve(inputs);
      for_each_place(array, [&](const Value& place) {
        if (array.is_output) return store(array.buffer, place, unknown(inputs));
        inputs = join(inputs, load(array.buffer, place).unknown);
      });
    }
  }

  void begin_round(Id /*loop*/) {
    if (++rounds_ > most_rounds) throw TooCostly{};
  }
  // Equal sets of coordinates may have different vertices, so there would be no end to it.
  static void settle(Id /*loop*/) { throw TooCostly{}; }

  std::size_t dimension_;
  std::size_t rounds_ = 0;
};

// A list of vertices for each vertex.
class Links {
 public:
  Links(const std::vector<std::pair<Vertex, Vertex>>& pairs, std::size_t vertices)
      : starts_(vertices + 1), targets_(pairs.size()) {
    for (const auto& [from, to] : pairs) ++starts_[from];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const auto& [from, to] : pairs) targets_[--starts_[from]] = to;
  }
  std::span<const Vertex> operator[](Vertex from) const {
    return std::span(targets_).subspan(starts_[from], starts_[from + 1] - starts_[from]);
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::vector<Vertex> targets_;
};

// Marks what the marked vertices are made from.
void mark_sources(const std::vector<Operation>& graph, std::vector<bool>& is_marked) {
  for (std::size_t v = graph.size(); v-- > 0;) {
    if (is_marked[v]) is_marked[graph[v].first] = is_marked[graph[v].second] = true;
  }
}

// The pairs of vertices that multiply each other. The smaller is first, so that a search from one
// of many coordinates need not climb a long sum that a single scale multiplies.
std::vector<std::pair<Vertex, Vertex>> find_meetings(const std::vector<Operation>& graph,
                                                     Vertex result) {
  std::vector<bool> is_live(graph.size());
  is_live[result] = true;
  mark_sources(graph, is_live);
  std::vector<float> sizes(graph.size());
  std::vector<std::pair<Vertex, Vertex>> meetings;
  for (Vertex v = 1; v < graph.size(); ++v) {
    const auto [kind, a, b] = graph[v];
    sizes[v] = 1 + sizes[a] + sizes[b];
    if (!is_live[v] || kind == Kind::Sum) continue;
    const Vertex other = kind == Kind::Curve ? a : b;
    meetings.push_back(sizes[a] <= sizes[other] ? std::pair(a, other) : std::pair(other, a));
  }
  return meetings;
}

Links find_users(const std::vector<Operation>& graph, std::vector<bool> is_wanted) {
  mark_sources(graph, is_wanted);
  std::vector<std::pair<Vertex, Vertex>> uses;
  for (Vertex v = 1; v < graph.size(); ++v) {
    for (const Vertex operand : {graph[v].first, graph[v].second}) {
      if (is_wanted[v] && operand != fixed_vertex) uses.emplace_back(operand, v);
    }
  }
  return {uses, graph.size()};
}

// From each coordinate, up to the meetings that it is in, and down to the coordinates that it
// meets.
HessianPattern pattern_of(const std::vector<Operation>& graph, Vertex result,
                          std::size_t dimension) {
  const std::vector<std::pair<Vertex, Vertex>> meetings = find_meetings(graph, result);
  const Links partners(meetings, graph.size());
  std::vector<bool> meets(graph.size());
  for (const auto& [smaller, larger] : meetings) meets[smaller] = true;
  const Links users = find_users(graph, std::move(meets));

  HessianPattern pattern(dimension);
  std::size_t entries = 0;
  const std::size_t limit =
      std::min(most_entries, dimension * std::min(dimension / 4, most_entries_a_row));
  // By vertex: the last coordinate from which it was reached, on each way.
  std::vector<Vertex> climbed(graph.size()), descended(graph.size());
  std::vector<Vertex> up, down;
  for (Vertex start = 1; start <= dimension; ++start) {
    const auto reach = [&](Vertex v, std::vector<Vertex>& marks, std::vector<Vertex>& queue) {
      if (v != fixed_vertex && std::exchange(marks[v], start) != start) queue.push_back(v);
    };
    up.clear();
    down.clear();
    reach(start, climbed, up);
    reach(start, descended, down);
    for (std::size_t next = 0; next < up.size(); ++next) {
      for (const Vertex partner : partners[up[next]]) reach(partner, descended, down);
      for (const Vertex user : users[up[next]]) reach(user, climbed, up);
    }
    for (std::size_t next = 0; next < down.size(); ++next) {
      const Vertex v = down[next];
      reach(graph[v].first, descended, down);
      reach(graph[v].second, descended, down);
      if (v > dimension) continue;
      pattern[start - 1].push_back(v - 1);
      pattern[v - 1].push_back(start - 1);
      if (++entries > limit) throw TooCostly{};
    }
  }
  for (std::vector<std::uint32_t>& row : pattern) {
    std::ranges::sort(row);
    row.erase(std::unique(row.begin(), row.end()), row.end());
  }
  return pattern;
}

}  // namespace

std::optional<HessianPattern> hessian_pattern(const Function& function, std::size_t dimension) {
  try {
    Tracer tracer(function, dimension);
    tracer.run(root);
    return pattern_of(tracer.graph, tracer.result, dimension);
  } catch (const TooCostly&) {
    return std::nullopt;
  }
}

}  // namespace mixwell::autodiff
