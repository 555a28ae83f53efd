#include "apps/cmdstan/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "mixwell/error.hpp"
#include "mixwell/json.hpp"
#include "mixwell/options.hpp"
#include "mixwell/text.hpp"

namespace mixwell::cmdstan {
namespace {

// CmdStan's own limit, which also keeps products of two counts in range.
constexpr std::int64_t most_count = INT32_MAX;

[[noreturn]] void refuse_value(const Argument& argument, std::string_view value,
                               std::string_view wanted) {
  throw InputError(fmt::format("{} needs {}, not '{}'", argument.name, wanted, value));
}

// Clients write a whole number as 1e+05 or 200.0 too.
std::string whole_number(const Argument& argument, std::string_view value, std::int64_t least,
                         std::int64_t most) {
  const double number = parse_number<double>(value).value_or(0.5);
  if (number != std::trunc(number) || number < static_cast<double>(least) ||
      number > static_cast<double>(most)) {
    refuse_value(argument, value, fmt::format("a whole number from {} to {}", least, most));
  }
  return fmt::to_string(static_cast<std::int64_t>(number));
}

// One spelling for each value, that of the table for a default.
std::string normalised(const Argument& argument, std::string_view value) {
  switch (argument.kind) {
    case Kind::flag:
      if (value == "1" || value == "true") return "true";
      if (value == "0" || value == "false") return "false";
      refuse_value(argument, value, "0, 1, true or false");
    case Kind::count:
      return whole_number(argument, value, 0, most_count);
    case Kind::positive:
      return whole_number(argument, value, 1, most_count);
    case Kind::integer:
      return whole_number(argument, value, -1, UINT32_MAX);
    case Kind::real: {
      const std::optional<double> number = parse_number<double>(value);
      if (number == parse_number<double>(argument.usual)) return std::string(argument.usual);
      // A tolerance of zero switches its test off.
      const bool is_off = number == 0.0 && argument.name.starts_with("tol_");
      if (number && (is_off || (*number > 0 && std::isfinite(*number))))
        return fmt::to_string(*number);
      refuse_value(argument, value, "a number above 0");
    }
    default:
      return std::string(value);
  }
}

// The library would refuse it under the name that clients have for it.
void check_max_depth(double depth) {
  const auto option = std::ranges::find(sample_options(), "max_depth", &SampleOption::name);
  if (!option->range.holds(depth)) throw InputError("max_depth must " + option->range.wording);
}

std::string indented(const Argument& argument) {
  return std::string(2 * static_cast<std::size_t>(argument.depth), ' ') +
         std::string(argument.name);
}

bool is_scope(const Argument& argument) {
  return argument.kind == Kind::group || argument.kind == Kind::alternative;
}

}  // namespace

Arguments::Arguments(const Words& words) : is_given_(table_.size()) {
  std::vector<std::size_t> ancestors;
  for (std::size_t node = 0; node < table_.size(); ++node) {
    ancestors.resize(table_[node].depth);
    parents_.push_back(ancestors.empty() ? root : ancestors.back());
    ancestors.push_back(node);
    values_.emplace_back(table_[node].usual);
  }
  std::size_t scope = root;
  for (const std::string& word : words) scope = take(word, scope);
  if (!is_given("method")) throw InputError("name a method, such as sample; `help` lists them");
  if (has("max_depth")) check_max_depth(real("max_depth"));
}

std::size_t Arguments::take(std::string_view word, std::size_t scope) {
  std::string_view value = word;
  const std::string_view name = take_until(value, '=');
  const bool has_value = name.size() < word.size();
  for (;; scope = parents_[scope]) {
    if (const std::optional<std::size_t> node = child(scope, name)) {
      const Kind kind = table_[*node].kind;
      if (is_scope(table_[*node]) == has_value) {
        throw InputError(fmt::format("{} {} value", name, has_value ? "takes no" : "needs a"));
      }
      if (kind == Kind::group) {
        is_given_[*node] = true;
        return *node;
      }
      if (kind == Kind::alternative) return choose(scope, name);
      if (kind == Kind::choice) return choose(*node, value);
      assign(*node, value);
      return scope;
    }
    if (scope == root) break;
  }
  if (!has_value && child(0, name)) return choose(0, name);
  throw InputError(
      fmt::format("'{}' is unknown or out of place; `help` lists the arguments", word));
}

std::size_t Arguments::choose(std::size_t choice, std::string_view name) {
  const std::optional<std::size_t> chosen = child(choice, name);
  if (!chosen) {
    std::vector<std::string_view> names;
    for (const std::size_t node : children(choice)) names.push_back(table_[node].name);
    refuse_value(table_[choice], name, fmt::format("one of {}", fmt::join(names, ", ")));
  }
  assign(choice, name);
  return *chosen;
}

void Arguments::assign(std::size_t node, std::string_view value) {
  const Argument& argument = table_[node];
  std::string given = normalised(argument, value);
  if (!argument.refusal.empty() && given != argument.usual) {
    throw InputError(fmt::format("mixwell cannot honour {}={}, so leave it out: {}", argument.name,
                                 value, argument.refusal));
  }
  if (is_given_[node] && given != values_[node]) {
    throw InputError(
        fmt::format("{} is given as both {} and {}", argument.name, values_[node], given));
  }
  values_[node] = std::move(given);
  is_given_[node] = true;
}

std::vector<std::size_t> Arguments::children(std::size_t scope) const {
  std::vector<std::size_t> nodes;
  for (std::size_t node = 0; node < table_.size(); ++node) {
    if (parents_[node] == scope) nodes.push_back(node);
  }
  return nodes;
}

std::optional<std::size_t> Arguments::child(std::size_t scope, std::string_view name) const {
  for (const std::size_t node : children(scope)) {
    if (table_[node].name == name) return node;
  }
  return std::nullopt;
}

bool Arguments::is_active(std::size_t node) const {
  for (; node != root; node = parents_[node]) {
    // Most builds of CmdStan lack this group, so clients do not expect it.
    if (table_[node].name == "opencl" && !is_given_[node]) return false;
    if (table_[node].kind == Kind::alternative && values_[parents_[node]] != table_[node].name) {
      return false;
    }
  }
  return true;
}

std::optional<std::size_t> Arguments::find(std::string_view key) const {
  const std::string_view parent =
      key.find('.') == std::string_view::npos ? "" : take_until(key, '.');
  for (std::size_t node = 0; node < table_.size(); ++node) {
    if (table_[node].name != key || !is_active(node)) continue;
    if (parent.empty() || table_[parents_[node]].name == parent) return node;
  }
  return std::nullopt;
}

bool Arguments::is_given(std::string_view key) const {
  const std::optional<std::size_t> node = find(key);
  return node && is_given_[*node];
}

const std::string& Arguments::text(std::string_view key) const {
  return values_.at(find(key).value_or(root));
}

std::int64_t Arguments::integer(std::string_view key) const { return std::stoll(text(key)); }

double Arguments::real(std::string_view key) const {
  return parse_number<double>(text(key)).value_or(0);
}

void Arguments::settle(std::string_view key, std::string value) {
  values_.at(find(key).value_or(root)) = std::move(value);
}

Words Arguments::lines() const {
  Words lines;
  for (std::size_t node = 0; node < table_.size(); ++node) {
    const Argument& argument = table_[node];
    if (!is_active(node)) continue;
    if (!is_scope(argument)) {
      lines.push_back(fmt::format("{} = {}{}", indented(argument), values_[node],
                                  is_given_[node] ? "" : " (Default)"));
    } else if (!children(node).empty()) {
      lines.push_back(indented(argument));
    }
  }
  return lines;
}

std::string Arguments::json_members(std::size_t scope) const {
  Words members;
  if (scope != root && table_[scope].kind == Kind::choice) {
    members.push_back(R"("value": )" + json_string(values_[scope]));
  }
  for (const std::size_t node : children(scope)) {
    const Argument& argument = table_[node];
    const bool has_members = !children(node).empty();
    if (!is_active(node) || (is_scope(argument) && !has_members)) continue;
    std::string value = argument.kind == Kind::text ? json_string(values_[node]) : values_[node];
    if (has_members) value = fmt::format("{{{}}}", json_members(node));
    members.push_back(fmt::format(R"("{}": {})", argument.name, value));
  }
  return fmt::to_string(fmt::join(members, ", "));
}

std::string usage() {
  std::string text =
      "A Stan program that runs on mixwell. It takes CmdStan's arguments, each after its group:\n"
      "  ./model sample num_samples=500 adapt delta=0.9 data file=data.json\n\n";
  for (const Argument& argument : argument_table()) {
    text += indented(argument);
    if (!is_scope(argument)) text += fmt::format("={}", argument.usual);
    text += argument.refusal.empty() ? "\n" : fmt::format("  (only: {})\n", argument.refusal);
  }
  return text;
}

}  // namespace mixwell::cmdstan
