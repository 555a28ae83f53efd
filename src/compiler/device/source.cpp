#include "compiler/device/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/device/files.hpp"
#include "compiler/device/narrowing.hpp"
#include "compiler/device/segments.hpp"

namespace mixwell::device {
namespace {

using namespace ir;

bool is_within(Range range, double low, double high) {
  return range.low >= low && range.high <= high;
}

// Integers wrap, and dividing by zero gives zero.
std::string_view integer_form(const Function& function, const Node& node) {
  constexpr double safe = 0x1p62;
  const auto operand = [&](std::size_t k) { return function[node[k]].range; };
  const bool may_wrap = !is_within(node.range, -safe, safe);
  // A GPU divides 32 bits many times faster than 64.
  const auto is_plain = [&] {
    return is_within(operand(0), 0, 0x1p31) && is_within(operand(1), 1, 0x1p31);
  };
  // clang-format off
  switch (node.op) {
    case Op::Add: return may_wrap ? "as_long(as_ulong({0}) + as_ulong({1}))" : "{0} + {1}";
    case Op::Mul: return may_wrap ? "as_long(as_ulong({0}) * as_ulong({1}))" : "{0} * {1}";
    case Op::Sub: return "as_long(as_ulong({0}) - as_ulong({1}))";
    case Op::Neg: return "as_long(-as_ulong({0}))";
    case Op::Div:
      return is_plain() ? "(uint){0} / (uint){1}"
                        : "{1} == 0 ? 0 : {1} == -1 ? as_long(-as_ulong({0})) : {0} / {1}";
    case Op::Mod: return is_plain() ? "(uint){0} % (uint){1}" : "{1} == 0 || {1} == -1 ? 0 : {0} % {1}";
    case Op::Min: return "min({0}, {1})";
    case Op::Max: return "max({0}, {1})";
    case Op::And: return "{0} & {1}";
    case Op::Or: return "{0} | {1}";
    case Op::Not: return "{0} ^ 1";
    case Op::ToInt: return "convert_int_sat({0})";
    default: return "";
  }
  // clang-format on
}

std::string real_form(const Node& node) {
  // clang-format off
  switch (node.op) {
    case Op::Add: return "{0} + {1}";
    case Op::Sub: return "{0} - {1}";
    case Op::Mul: return "{0} * {1}";
    case Op::Div: return "{0} / {1}";
    case Op::Neg: return "-{0}";
    case Op::Min: return "fmin({0}, {1})";
    case Op::Max: return "fmax({0}, {1})";
    case Op::Scale: return "{0} == 0 ? 0.0 : {0} * {1}";
    case Op::Abs: return "fabs({0})";
    case Op::Square: return "{0} * {0}";
    case Op::Pow: return "pow({0}, {1})";
    case Op::Atan2: return "atan2({0}, {1})";
    case Op::ToReal:
    case Op::WithPartials: return "{0}";
    default: break;
  }
  // clang-format on
  // OpenCL has these under the IR's own names, and runtime/special.cpp has the rest. expand_math
  // has written out the logistic functions.
  if (node.op >= Op::Sqrt && node.op <= Op::Trunc) return std::string(info(node.op).name) + "({0})";
  if (node.op != Op::External) return "";
  static const std::map<std::string_view, std::string> built_in{
      {"scale_by_power_of_two", "ldexp({0}, convert_int_sat(fmin(fmax({1}, -1e9), 1e9)))"},
      {"truncated_remainder", "fmod({0}, {1})"},
      {"hypotenuse", "hypot({0}, {1})"},
      {"gamma_function", "tgamma({0})"}};
  const auto found = built_in.find(node.get<runtime::ScalarFunction>().name);
  return found != built_in.end() ? found->second : "";
}

// A format for the operands of a pure node; empty if there is none.
std::string form_of(const Function& function, const Node& node) {
  // clang-format off
  switch (node.op) {
    case Op::Less: return "{0} < {1}";
    case Op::LessEqual: return "{0} <= {1}";
    case Op::Equal: return "{0} == {1}";
    case Op::Select: return "{0} ? {1} : {2}";
    default: break;
  }
  // clang-format on
  return node.type == Type::Real ? real_form(node) : std::string(integer_form(function, node));
}

std::string_view type_name(Type type) {
  return type == Type::Real ? "double" : type == Type::Int ? "long" : "int";
}

std::string literal(Type type, Word value) {
  if (type == Type::Bool) return std::to_string(value.integer);
  if (type == Type::Real && std::isfinite(value.real)) return fmt::format("({:a})", value.real);
  if (type == Type::Int && value.integer >= 0) return fmt::format("{}L", value.integer);
  return fmt::format("as_{}({:#x}UL)", type_name(type), static_cast<std::uint64_t>(value.integer));
}

class KernelWriter {
 public:
  KernelWriter(const Function& function, const Outline& outline, const KernelLayout& layout)
      : function_(function),
        outline_(outline),
        layout_(layout),
        next_scratch_(layout.first_scratch) {
    for (const Outline::Access& access : outline.accesses) outer_[access.node] = &access;
  }

  std::string run() {
    text_ = fmt::format("\nkernel void {}(ARGUMENTS", layout_.name);
    for (const Id table : outline_.tables) {
      text_ += fmt::format(", global const {}* restrict b{}",
                           stored_type(function_[table].get<Table>()), table);
    }
    text_ += ") {\n";
    for (std::size_t k = 0; k < layout_.totals.size(); ++k)
      line("double total{}[{}] = {{0}};", k, layout_.totals[k]);
    const std::optional<std::int64_t> failures = layout_.earlier_failures;
    open("if (!IS_IDLE{})",
         failures ? fmt::format(" && WORD({}) + WORD({}) == 0", *failures, *failures + 1) : "");
    write_rows();
    close();
    line("done:;");
    write_totals();
    return text_ + "}\n";
  }

 private:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> form, Arguments&&... arguments) {
    text_.append(2 * depth_, ' ');
    text_ += fmt::format(form, std::forward<Arguments>(arguments)...) + '\n';
  }
  template <class... Arguments>
  void open(fmt::format_string<Arguments...> form, Arguments&&... arguments) {
    line("{} {{", fmt::format(form, std::forward<Arguments>(arguments)...));
    ++depth_;
  }
  void close() {
    --depth_;
    line("}}");
  }

  [[nodiscard]] std::string name(Id id) const {
    const Node& node = function_[id];
    return node.op == Op::Constant ? literal(node.type, node.value()) : fmt::format("v{}", id);
  }
  void define(Id id, const std::string& value) {
    line("const {} v{} = {};", type_name(function_[id].type), id, value);
  }
  // A word holds an integer as its bits.
  static std::string from_word(Type type, const std::string& word) {
    return type == Type::Real ? word : fmt::format("as_long({})", word);
  }

  // A group has a block of neighbouring rows.
  void write_rows() {
    for (const Id id : outline_.scalars)
      define(id, from_word(function_[id].type, fmt::format("WORD({})", layout_.words.at(id))));
    const std::int64_t block = layout_.item_rows * group_items;
    line("const long first = get_group_id(1) * {}L;", block);
    line("const long end = min(first + {}L, {}L);", block, outline_.rows);
    open("for (long {0} = first + get_local_id(1); {0} < end; {0} += GROUP)", name(outline_.loop));
    for (const Outline::Access& access : outline_.accesses) {
      if (access.way != Outline::Way::Scatter || always_runs(access.node)) continue;
      line("for (long k = 0; k < {}; ++k) {} = 0;",
           terms_in_a_row(function_, outline_.loop, access.node), term_of(access.node, "k"));
    }
    write_region(function_[outline_.loop].body);
    close();
  }

  // Arrays that are indexed by constants alone can stay in registers, so these are copied.
  void write_totals() {
    if (layout_.totals.empty()) return;
    const std::int64_t count = std::reduce(layout_.totals.begin(), layout_.totals.end());
    line("double totals[{}];", count);
    std::int64_t first = 0;
    for (std::size_t k = 0; k < layout_.totals.size(); first += layout_.totals[k++]) {
      if (layout_.totals[k] == 1) {
        line("totals[{}] = total{}[0];", first, k);
      } else {
        line("for (int k = 0; k < {}; ++k) totals[{} + k] = total{}[k];", layout_.totals[k], first,
             k);
      }
    }
    line("add_up_group(words, chains, common, totals, {}, {});", count, layout_.first_term);
  }

  [[nodiscard]] bool always_runs(Id id) const {
    const Id around = function_.parent(id);
    return around == outline_.loop ||
           (function_[around].op == Op::For && function_.integer(function_[around][0]) > 0 &&
            always_runs(around));
  }

  [[nodiscard]] std::string term_of(Id scatter, const std::string& step) const {
    return fmt::format("WORD({} + ({}) * {} + {})", layout_.words.at(scatter), step, outline_.rows,
                       name(outline_.loop));
  }

  [[nodiscard]] std::string step_of(Id scatter) const {
    std::string step = "0";
    std::int64_t stride = 1;
    for (const Id inner : loops_between(function_, outline_.loop, scatter)) {
      step += fmt::format(" + {} * {}", name(inner), stride);
      stride *= bound_of(function_, function_[inner][0]);
    }
    return step;
  }

  struct Element {
    std::string text;
    bool is_word;
  };

  [[nodiscard]] Element element_of(Id buffer, const std::string& index) const {
    const auto first = scratch_.find(buffer);
    if (first == scratch_.end()) return {fmt::format("b{}[{}]", buffer, index), false};
    return {fmt::format("WORD({} + {} * {} + get_global_id(1))", first->second, index,
                        layout_.groups * group_items),
            true};
  }

  [[nodiscard]] Element element_of(Id access) const {
    const std::string index = name(function_[access][1]);
    const auto outer = outer_.find(access);
    if (outer == outer_.end()) return element_of(function_[access][0], index);
    if (outer->second->way == Outline::Way::InPlace)
      return {fmt::format("WORD({} + {})", layout_.words.at(access), index), true};
    const Span elements = outer->second->elements;
    return {fmt::format("total{}[{}]", layout_.total_of.at(access),
                        elements.size() == 1 ? "0" : fmt::format("{} - {}", index, elements.begin)),
            false};
  }

  static std::string read(Type type, const Element& element) {
    return element.is_word ? from_word(type, element.text) : element.text;
  }
  static std::string assignment(Type type, const Element& element, const std::string& value) {
    if (!element.is_word || type == Type::Real) return fmt::format("{} = {};", element.text, value);
    return fmt::format("{} = as_double((long)({}));", element.text, value);
  }

  void write_alloc(Id id) {
    const Node& node = function_[id];
    const std::int64_t size = bound_of(function_, node[0]);
    if (size <= most_private_words) {
      line("{} b{}[{}];", type_name(node.type), id, size);
    } else {
      scratch_[id] = next_scratch_;
      next_scratch_ += size * layout_.groups * group_items;
    }
    if (node.fill == Fill::Nothing) return;
    const std::string value = literal(node.type, fill_value(node.fill, node.type));
    if (size == 1) return line("{}", assignment(node.type, element_of(id, "0"), value));
    line("for (long k = 0; k < {}; ++k) {}", name(node[0]),
         assignment(node.type, element_of(id, "k"), value));
  }

  void write_update(Id id) {
    const Node& node = function_[id];
    const Type type = function_[node[0]].type;
    std::string value = name(node[2]);
    if (node.op == Op::AccumulateLog) value = fmt::format("log({})", value);
    if (const auto outer = outer_.find(id);
        outer != outer_.end() && outer->second->way == Outline::Way::Scatter)
      return line("{} = {};", term_of(id, step_of(id)), value);
    const Element element = element_of(id);
    if (node.op != Op::Store) value = fmt::format("{} + {}", read(type, element), value);
    line("{}", assignment(type, element, value));
  }

  void write_control(Id id) {
    const Node& node = function_[id];
    if (node.op == Op::If) {
      open("if ({})", name(node[0]));
    } else if (node.is_descending) {
      open("for (long v{0} = {1} - 1; v{0} >= 0; v{0} -= 1)", id, name(node[0]));
    } else {
      open("for (long v{0} = 0; v{0} < {1}; ++v{0})", id, name(node[0]));
    }
    write_region(node.body);
    close();
    if (node.op != Op::If || function_.in(node.otherwise).empty()) return;
    open("else");
    write_region(node.otherwise);
    close();
  }

  void write_pure(Id id) {
    const Node& node = function_[id];
    const auto operand = [&](std::size_t k) {
      return k < node.operands.size() ? name(node[k]) : "";
    };
    define(id,
           fmt::format(fmt::runtime(form_of(function_, node)), operand(0), operand(1), operand(2)));
  }

  void write_region(RegionId region) {
    for (const Id id : function_.in(region)) {
      const Node& node = function_[id];
      if (node.op == Op::Constant) continue;
      if (is_pure(node.op)) {
        write_pure(id);
      } else if (node.op == Op::Alloc) {
        write_alloc(id);
      } else if (node.op == Op::Load) {
        define(id, read(node.type, element_of(id)));
      } else if (is_control(node.op)) {
        write_control(id);
      } else if (node.op == Op::Check) {
        line("if (!{}) {{ total0[{}] = 1; goto done; }}", name(node[0]),
             node.status() == Status::Fatal ? 1 : 0);
      } else {
        write_update(id);
      }
    }
  }

  const Function& function_;
  const Outline& outline_;
  const KernelLayout& layout_;
  std::map<Id, const Outline::Access*> outer_;
  std::map<Id, std::int64_t> scratch_;  // the first word of each long buffer
  std::int64_t next_scratch_;
  std::string text_;
  std::size_t depth_ = 1;
};

std::string_view text_of(std::string_view file) {
  return std::ranges::find(kernel_files(), file, &base::EmbeddedFile::name)->text;
}

std::string preamble() {
  return fmt::format("#define GROUP {}\n#define ROUND {}\n{}", group_items, round_totals,
                     text_of("kernels/rows.cl"));
}

}  // namespace

bool has_device_form(const Function& function, const Node& node) {
  return node.op == Op::Constant || !form_of(function, node).empty();
}

std::string kernel_source(const Function& function, const Outline& outline,
                          const KernelLayout& layout) {
  return KernelWriter(function, outline, layout).run();
}

std::string program_source(const std::string& kernels) {
  // Most programs need none of them, and a driver takes time over each function.
  const bool is_special = kernels.find("gamma(") != std::string::npos;
  return fmt::format("{}{}{}", preamble(), is_special ? text_of("runtime/special.cpp") : "",
                     kernels);
}

std::string common_source() { return preamble().append(text_of("kernels/segments.cl")); }

}  // namespace mixwell::device
