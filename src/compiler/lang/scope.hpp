#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "compiler/lang/ast.hpp"
#include "compiler/lang/program.hpp"

namespace mixwell::lang {

struct Binding {
  enum class Role : std::uint8_t { Variable, Argument, LoopVariable };
  Role role;
  ast::Section section;
  Variable* variable = nullptr;
  // In place of a variable: a function that was passed, or any number of further arguments.
  std::vector<ExprPtr> values{};
  bool is_read = false;
};

// The variables that can be named. Stan has no shadowing, so a name means one thing at a time.
class Scope {
 public:
  // Forgets, when it ends, the names that were added while it lived.
  class Level {
   public:
    explicit Level(Scope& scope) : scope_(scope), size_(scope.names_.size()) {}
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level();

   private:
    Scope& scope_;
    std::size_t size_;
  };

  // Throws if the name is in use.
  Binding& add(const ast::Name& name, Binding binding);
  // Null if the name is not in use.
  Binding* find(std::string_view name);
  [[nodiscard]] const std::vector<std::string_view>& names() const { return names_; }

  // Notes that a variable may depend on parameters.
  void add_varying(const Variable* variable) { varying_.insert(variable); }
  // The part of a value that keeps it from being passed as `data`; null if there is none.
  [[nodiscard]] const Expr* varying_part(const Expr& value) const;

 private:
  std::unordered_map<std::string_view, Binding> bindings_;
  std::vector<std::string_view> names_;
  std::unordered_set<const Variable*> varying_;
};

}  // namespace mixwell::lang
