#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/cmdstan/argument_table.hpp"
#include "apps/cmdstan/cmdstan.hpp"

namespace mixwell::cmdstan {

// The command line of a model's program. A key is an argument's name, or "parent.name" where two
// share one; only the chosen alternatives have arguments.
class Arguments {
 public:
  // Throws InputError for an argument that is unknown, misplaced, malformed or cannot be honoured.
  explicit Arguments(const Words& words);

  [[nodiscard]] bool has(std::string_view key) const { return find(key).has_value(); }
  [[nodiscard]] bool is_given(std::string_view key) const;
  [[nodiscard]] const std::string& text(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const { return text(key) == "true"; }
  [[nodiscard]] std::int64_t integer(std::string_view key) const;
  [[nodiscard]] std::size_t count(std::string_view key) const { return integer(key); }
  [[nodiscard]] double real(std::string_view key) const;

  // Replaces a default that is only known at run time.
  void settle(std::string_view key, std::string value);

  // The tree as CmdStan prints it, and as the members of its JSON object.
  [[nodiscard]] Words lines() const;
  [[nodiscard]] std::string json_members() const { return json_members(root); }

 private:
  static constexpr std::size_t root = SIZE_MAX;

  // Returns the scope that is open after it.
  std::size_t take(std::string_view word, std::size_t scope);
  std::size_t choose(std::size_t choice, std::string_view name);
  void assign(std::size_t node, std::string_view value);

  [[nodiscard]] std::vector<std::size_t> children(std::size_t scope) const;
  [[nodiscard]] std::optional<std::size_t> child(std::size_t scope, std::string_view name) const;
  [[nodiscard]] bool is_active(std::size_t node) const;
  [[nodiscard]] std::optional<std::size_t> find(std::string_view key) const;
  [[nodiscard]] std::string json_members(std::size_t scope) const;

  std::span<const Argument> table_ = argument_table();
  std::vector<std::size_t> parents_;
  Words values_;
  std::vector<bool> is_given_;
};

// The whole tree, with defaults.
std::string usage();

}  // namespace mixwell::cmdstan
