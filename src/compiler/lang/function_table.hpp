#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/lang/prelude.hpp"
#include "compiler/lang/program.hpp"
#include "compiler/lang/signature.hpp"

namespace mixwell::lang {

// What the nodes of a program point to.
struct Storage {
  std::deque<SourceFile> files;
  std::deque<Variable> variables;
  std::deque<Function> functions;

  Variable* add_variable(std::string_view name, const Type& type, const Span& span) {
    return &variables.emplace_back(Variable{std::string(name), type, span});
  }
};

// Which functions a name may mean.
enum class Visibility : std::uint8_t {
  Program,  // the user's, and the prelude's public ones
  Public,   // only the latter, as for a user's operators
  Prelude,  // the whole prelude, and none of the user's
};

struct Overload {
  const ast::Function* declaration;
  Function* definition = nullptr;  // a user's; the prelude's are instantiated
};

struct Choice {
  Overload overload;
  Match match;
  // What is passed for each function parameter, in order.
  std::vector<const Function*> passed{};
};

// Chooses among overloads, and makes the instances of prelude functions.
class FunctionTable {
 public:
  explicit FunctionTable(Storage& storage) : storage_(storage) {}

  // Adds a user's declaration or definition. Throws if it conflicts with an earlier one.
  Function& declare(const ast::Function& declaration);
  void require_definitions() const;

  std::vector<Overload> overloads(std::string_view name, Visibility visibility);
  std::vector<std::string_view> names(Visibility visibility);

  // Empty if no overload takes the arguments. Throws if two of the user's do so equally well.
  std::optional<Choice> choose(std::string_view name, const std::vector<Type>& arguments,
                               Visibility visibility, const Span& span);

  // Checks the body of a prelude function, the first time that it is used with these types.
  const Function& instantiate(const Choice& choice, const Span& span);

  // A hint for a call that no overload takes.
  std::string nearest_signatures(std::string_view name, const std::vector<Type>& arguments,
                                 Visibility visibility);

  Storage& storage() { return storage_; }
  Prelude& prelude() { return prelude_; }

 private:
  struct Instance {
    std::vector<Type> parameters;
    const Function* function;
  };

  void require_new_to_library(const ast::Function& declaration, const std::vector<Type>& types);

  Storage& storage_;
  Prelude prelude_;
  std::map<std::string_view, std::vector<Overload>> users_;
  std::unordered_map<const ast::Function*, std::vector<Instance>> instances_;
  int depth_ = 0;
};

// "(real, vector)".
std::string to_string(const std::vector<Type>& types);

}  // namespace mixwell::lang
