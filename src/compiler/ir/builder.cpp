#include "compiler/ir/builder.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace mixwell::ir {
namespace {

// Whatever is stored has passed Stan's 32-bit overflow check, or counts elements or iterations.
constexpr Range any_int{std::numeric_limits<std::int32_t>::min(),
                        std::numeric_limits<std::int32_t>::max()};

Range integer_range(const Function& function, const Node& node) {
  const auto range = [&](std::size_t position) { return function[node[position]].range; };
  switch (node.op) {
    case Op::Constant: {
      const auto value = static_cast<double>(node.value().integer);
      return {value, value};
    }
    case Op::Add: {
      Linear sum(function, node[0]);
      sum.add(function, node[1], 1);
      return sum.range(function);
    }
    case Op::Mul:
      return product_range(range(0), range(1));
    case Op::Div: {
      const Range divisor = range(1);
      if (divisor.low < 1) return product_range(range(0), {-1, 1});
      return {std::trunc(std::min(range(0).low / divisor.low, range(0).low / divisor.high)),
              std::trunc(std::max(range(0).high / divisor.low, range(0).high / divisor.high))};
    }
    case Op::Mod: {
      const double largest = std::max({-range(1).low, range(1).high, 1.0}) - 1;
      return {std::clamp(range(0).low, -largest, 0.0), std::clamp(range(0).high, 0.0, largest)};
    }
    case Op::Min:
      return {std::min(range(0).low, range(1).low), std::min(range(0).high, range(1).high)};
    case Op::Max:
      return {std::max(range(0).low, range(1).low), std::max(range(0).high, range(1).high)};
    case Op::Select:
      return {std::min(range(1).low, range(2).low), std::max(range(1).high, range(2).high)};
    case Op::For:
      return {0, std::max(range(0).high - 1, 0.0)};
    case Op::Load:
      return function[node[0]].op == Op::Table ? function[node[0]].get<Table>().range : any_int;
    case Op::Pop:
      return node.range;
    default:
      return any_int;
  }
}

// Tells apart the payloads of two nodes with one operation, among those that are shared.
std::uint64_t identity_of(const Node& node) {
  if (node.op == Op::Constant) return node.value().integer;
  if (node.op == Op::Check) return static_cast<std::uint64_t>(node.status());
  if (node.op == Op::Argument) return node.position();
  if (node.op == Op::Table) return reinterpret_cast<std::uintptr_t>(&node.get<Table>());
  if (node.op != Op::External) return 0;
  return reinterpret_cast<std::uintptr_t>(&node.get<runtime::ScalarFunction>());
}

std::uint64_t hash_of(const Node& node) {
  std::uint64_t hash = static_cast<std::uint64_t>(node.op) << 8 | static_cast<unsigned>(node.type);
  const auto mix = [&](std::uint64_t part) {
    hash = (hash ^ part) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  };
  mix(0);
  mix(identity_of(node));
  for (const Id operand : node.operands) mix(operand);
  return hash;
}

bool is_same(const Node& a, const Node& b) {
  return a.op == b.op && a.type == b.type && identity_of(a) == identity_of(b) &&
         a.operands == b.operands;
}

Type result_type(const Function& function, Op op, const Ids& operands) {
  switch (op) {
    case Op::Less:
    case Op::LessEqual:
    case Op::Equal:
      return Type::Bool;
    case Op::ToReal:
      return Type::Real;
    case Op::ToInt:
      return Type::Int;
    default:
      return function[operands.back()].type;
  }
}

}  // namespace

bool can_speculate(const Function& function, const Node& node) {
  if (node.op == Op::Load) return is_in_bounds(function, node[0], node[1]);
  // A solver inside one may take unbounded time on arguments that a check would have refused.
  return is_pure(node.op) && node.op != Op::External;
}

Function Builder::finish() {
  remove_dead_code(function_);
  return std::move(function_);
}

Id Builder::create(RegionId region, Node node) {
  node.region = region;
  if (node.line == 0 && (is_control(node.op) || is_call(node.op))) node.line = line;
  if (node.type == Type::Int) node.range = integer_range(function_, node);
  function_.nodes.push_back(std::move(node));
  return function_.nodes.size() - 1;
}

Id Builder::append_to(RegionId region, Node node) {
  const Id id = create(region, std::move(node));
  function_.regions[region].nodes.push_back(id);
  return id;
}

Id Builder::prepend_to(RegionId region, Node node) {
  const Id id = create(region, std::move(node));
  std::vector<Id>& nodes = function_.regions[region].nodes;
  nodes.insert(nodes.begin(), id);
  return id;
}

RegionId Builder::region_of(Id id) const {
  const Node& node = function_[id];
  return node.op == Op::For ? node.body : node.region;
}

RegionId Builder::invariant_region(const Ids& operands, int least_depth) const {
  std::size_t depth = least_depth;
  for (const Id operand : operands)
    depth = std::max<int>(depth_of(operand), static_cast<int>(depth));
  while (depth + 1 < open_.size() &&
         !is_loop(function_[function_.regions[open_[depth + 1]].owner].op)) {
    ++depth;
  }
  return open_[depth];
}

Id Builder::intern(Node node) {
  Id& known = interned_[hash_of(node)];
  if (known != none && is_in_scope(known) && is_same(function_[known], node)) return known;
  if (node.operands.empty() || node.op == Op::Argument) {
    return known = append_to(root, std::move(node));
  }
  const RegionId region =
      can_speculate(function_, node) ? invariant_region(node.operands) : current();
  return known = append_to(region, std::move(node));
}

Id Builder::make(Op op, Type type, const Ids& operands) {
  return intern({.op = op, .type = type, .operands = operands});
}

Id Builder::constant(Type type, Word value) {
  return intern({.op = Op::Constant, .type = type, .payload = value});
}

Id Builder::apply(Op op, const Ids& operands) {
  const Type type = result_type(function_, op, operands);
  const Type operand_type = function_[operands[0]].type;
  const auto is_constant = [&](Id id) { return function_[id].op == Op::Constant; };
  if (op == Op::WithPartials) {
    return is_constant(operands[0]) && is_constant(operands[1]) && operands.size() == 3
               ? operands[0]
               : make(op, type, operands);
  }
  if (std::all_of(operands.begin(), operands.end(), is_constant)) {
    const auto value = [&](std::size_t k) {
      return k < operands.size() ? function_[operands[k]].value() : Word{};
    };
    return constant(type, evaluate(op, operand_type, value(0), value(1), value(2)));
  }

  Id simpler = none;
  if (op == Op::Select) {
    simpler = simplify_select(operands[0], operands[1], operands[2]);
  } else if (operand_type == Type::Bool) {
    simpler = simplify_logic(op, operands);
  } else if (type == Type::Bool) {
    simpler = simplify_comparison(op, operands[0], operands[1]);
  } else if (operand_type == Type::Int) {
    simpler = simplify_integer(op, operands);
  } else if (operands.size() == 2) {
    simpler = simplify_arithmetic(op, operands[0], operands[1]);
  } else {
    simpler = simplify_function(op, operands[0]);
  }
  return simpler != none ? simpler : make(op, type, operands);
}

Id Builder::table(std::shared_ptr<const Table> table) {
  const Type type = table->type;
  return intern({.op = Op::Table, .type = type, .payload = std::move(table)});
}

Id Builder::table(Type type, Words values) {
  return table(std::make_shared<const Table>(type, std::move(values)));
}

Id Builder::argument(int position, Id size, bool is_read_only) {
  return intern({.op = Op::Argument,
                 .type = Type::Real,
                 .is_read_only = is_read_only,
                 .operands = {size},
                 .payload = ArgumentPosition{position}});
}

Id Builder::alloc_in(RegionId region, Type type, Id size, Fill fill) {
  return append_to(region, {.op = Op::Alloc, .type = type, .fill = fill, .operands = {size}});
}

Id Builder::load(Id buffer, Id index) {
  const Type type = function_[buffer].type;
  if (function_[buffer].op == Op::Table) {
    const auto& table = function_[buffer].get<Table>();
    if (table.is_constant) return constant(type, table.values[0]);
    const auto position = function_.integer(index);
    if (position && is_in_bounds(function_, buffer, index)) {
      return constant(type, table.values[*position]);
    }
  }
  if (function_[buffer].is_immutable_buffer()) return make(Op::Load, type, {buffer, index});
  return append({.op = Op::Load, .type = type, .operands = {buffer, index}});
}

void Builder::store(Id buffer, Id index, Id value) {
  append({.op = Op::Store, .operands = {buffer, index, value}});
}

void Builder::accumulate(Id buffer, Id index, Id value) {
  if (function_.real(value) == 0.0) return;
  append({.op = Op::Accumulate, .operands = {buffer, index, value}});
}

void Builder::check(Id condition, Status status) {
  if (function_.integer(condition) == 1) return;
  if (const Node& node = function_[condition]; node.op == Op::And) {
    const Ids parts = node.operands;
    for (const Id part : parts) check(part, status);
    return;
  }
  intern({.op = Op::Check, .operands = {condition}, .payload = status});
}

Id Builder::copy(const Node& model, const Ids& operands) {
  switch (model.op) {
    case Op::Constant:
      return constant(model.type, model.value());
    case Op::Load:
      return load(operands[0], operands[1]);
    case Op::Accumulate:
      accumulate(operands[0], operands[1], operands[2]);
      return none;
    case Op::Check:
      check(operands[0], model.status());
      return none;
    default:
      break;
  }
  if (is_pure(model.op) && model.op != Op::External) return apply(model.op, operands);
  Node node = model;
  node.operands = operands;
  const bool is_shared =
      model.op == Op::External || model.op == Op::Table || model.op == Op::Argument;
  return is_shared ? intern(std::move(node)) : append(std::move(node));
}

RegionId Builder::new_region(Id owner) {
  function_.regions.push_back({.owner = owner});
  depths_.push_back(-1);
  return function_.regions.size() - 1;
}

void Builder::enter(RegionId region) {
  depths_[region] = static_cast<int>(open_.size());
  open_.push_back(region);
}

Id Builder::open(Node control) {
  const Id id = function_.nodes.size();
  if (control.op == Op::For) control.type = Type::Int;
  control.body = new_region(id);
  if (control.op == Op::If) control.otherwise = new_region(id);
  create(current(), std::move(control));
  enter(function_[id].body);
  return id;
}

void Builder::open_otherwise() {
  const Id control = function_.regions[current()].owner;
  discard();
  enter(function_[control].otherwise);
}

void Builder::discard() {
  depths_[current()] = -1;
  open_.pop_back();
}

void Builder::close() {
  const Id control = function_.regions[current()].owner;
  discard();
  function_.regions[current()].nodes.push_back(control);
}

void Builder::splice(RegionId region) {
  for (const Id id : std::exchange(function_.regions[region].nodes, {})) {
    function_.nodes[id].region = current();
    function_.regions[current()].nodes.push_back(id);
  }
}

}  // namespace mixwell::ir
