#pragma once

// The IR: immutable scalars, flat buffers, and nested regions. Nothing flows out of a region but
// through a buffer, so a variable that changes is a buffer of one element, called a slot.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "compiler/ir/op.hpp"
#include "compiler/ir/small_vector.hpp"

namespace mixwell::ir {

// Names a node, and the value or buffer that it yields.
using Id = std::uint32_t;
constexpr Id none = 0;

using RegionId = std::uint32_t;
constexpr RegionId root = 0;

using Ids = SmallVector<Id, 3>;

// Inclusive bounds on an integer, as doubles so that they cannot overflow.
struct Range {
  double low = 0;
  double high = 0;
};

struct Table {
  Table(Type element_type, Words elements);

  Type type;
  Words values;
  Range range;  // of integers
  bool is_constant;
  bool is_finite = true;
  bool has_zero = false;
};

// What an Alloc, or an Argument that is an output, holds at first. Undefined is Stan's NaN or
// smallest integer.
enum class Fill : std::uint8_t { Nothing, Zero, Undefined };
Word fill_value(Fill fill, Type type);

// Which of the caller's arrays an Argument is.
struct ArgumentPosition {
  int value;
};
// Pairs a Push with its Pop.
struct TapeTag {
  std::int64_t value;
};
// Which of the machine's columns a Record fills, or which of its exports an Export.
struct OutputKey {
  std::int64_t value;
};
struct Partition;

// What a node holds besides its operands. Op says which it is.
using Payload =
    std::variant<std::monostate, Word, Status, ArgumentPosition, TapeTag, OutputKey,
                 const runtime::ScalarFunction*, const runtime::RandomFunction*,
                 std::shared_ptr<const Table>, std::shared_ptr<const std::string>,
                 std::shared_ptr<const runtime::Operation>, std::shared_ptr<const Partition>>;

struct Node {
  Op op = Op::Constant;
  Type type = Type::None;
  Fill fill = Fill::Nothing;
  bool is_read_only = false;  // of an Argument
  // Of a For. For an If in lanes, where both branches run, the second runs first.
  bool is_descending = false;
  // A For with several lanes runs that many iterations in step. They must be independent, but for
  // accumulations.
  std::uint8_t lanes = 1;
  // Of the statement that a control node or a call came from, for reports; zero if unknown.
  std::uint16_t line = 0;
  RegionId region = root;     // the one that holds it
  RegionId body = root;       // of a control node
  RegionId otherwise = root;  // of an If
  Range range{};
  Ids operands{};
  Payload payload{};

  Id operator[](std::size_t position) const { return operands[position]; }

  // Each of these throws if the payload is of another type.
  [[nodiscard]] Word value() const { return std::get<Word>(payload); }
  [[nodiscard]] Status status() const { return std::get<Status>(payload); }
  [[nodiscard]] int position() const { return std::get<ArgumentPosition>(payload).value; }
  [[nodiscard]] std::int64_t tag() const { return std::get<TapeTag>(payload).value; }
  [[nodiscard]] std::int64_t key() const { return std::get<OutputKey>(payload).value; }
  template <class T>
  [[nodiscard]] const T& get() const {
    if constexpr (std::is_constructible_v<Payload, const T*>) {
      return *std::get<const T*>(payload);
    } else {
      return *std::get<std::shared_ptr<const T>>(payload);
    }
  }
  [[nodiscard]] bool has_payload() const {
    return !std::holds_alternative<std::monostate>(payload);
  }
  [[nodiscard]] bool is_immutable_buffer() const { return op == Op::Table || is_read_only; }
};

// One array of a Call: `rows * columns` elements from `offset`, in the buffer and in its adjoint.
struct CallArray {
  Id buffer, offset, rows, columns;
  Id adjoint = none;
  bool is_output = false;
};
std::vector<CallArray> call_arrays(const Node& call);
Ids call_operands(const std::vector<CallArray>& arrays);

struct Region {
  Id owner = none;
  std::vector<Id> nodes{};
};

struct Function {
  std::vector<Node> nodes{Node{.payload = Word{}}};
  std::vector<Region> regions{Region{}};

  const Node& operator[](Id id) const { return nodes[id]; }
  [[nodiscard]] const std::vector<Id>& in(RegionId region) const { return regions[region].nodes; }

  // The control node directly around a node; none at the root.
  [[nodiscard]] Id parent(Id id) const { return regions[nodes[id].region].owner; }
  [[nodiscard]] bool is_inside(Id id, Id control) const;
  // The control node around `id`, or `id` itself, that lies directly in `region`; else none.
  [[nodiscard]] Id ancestor_in(RegionId region, Id id) const;

  [[nodiscard]] bool is_argument(Id id, int position) const {
    return nodes[id].op == Op::Argument && nodes[id].position() == position;
  }
  [[nodiscard]] std::optional<std::int64_t> integer(Id id) const;
  [[nodiscard]] std::optional<double> real(Id id) const;
  // The number of elements, if it is a constant. It is zero for a buffer that Reserve sizes.
  [[nodiscard]] std::optional<std::int64_t> buffer_size(Id buffer) const;

  // Visits each node of a region, and after a control node, those inside it.
  template <class Visit>
  void walk(RegionId region, const Visit& visit) const {
    for (const Id id : in(region)) {
      visit(id);
      walk_inside(id, visit);
    }
  }
  template <class Visit>
  void walk_inside(Id id, const Visit& visit) const {
    const Node& node = nodes[id];
    if (is_control(node.op)) walk(node.body, visit);
    if (node.op == Op::If) walk(node.otherwise, visit);
  }
  // Whether it holds for any node inside a control node; for none, inside the whole function.
  template <class Predicate>
  [[nodiscard]] bool any_inside(Id control, const Predicate& holds) const {
    bool found = false;
    const auto look = [&](Id id) { found = found || holds(id); };
    control == none ? walk(root, look) : walk_inside(control, look);
    return found;
  }
};

// Whether a node draws, prints or otherwise changes the machine.
bool acts_on_machine(const Node& node);

// The buffers that a node itself reads and writes. An accumulation only writes.
Ids buffers_read(const Node& node);
Ids buffers_written(const Node& node);

// Drops every node that cannot affect the arguments, the machine or the status.
void remove_dead_code(Function& function);

std::string to_string(const Function& function);

// Throws std::logic_error, naming `stage`, if a use is out of scope or of the wrong type.
void verify(const Function& function, std::string_view stage);

}  // namespace mixwell::ir
