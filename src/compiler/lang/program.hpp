#pragma once

// A checked program: every name is resolved, every expression typed, and every promotion explicit.
// Operators, `~`, truncation, constraints, compound assignment and for-each loops have all been
// rewritten as calls and plain statements, and generic prelude functions have been instantiated.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "compiler/lang/source.hpp"
#include "compiler/lang/type.hpp"

namespace mixwell::lang {

struct Annotations;
struct Expr;
struct Stmt;
struct Function;
using ExprPtr = std::shared_ptr<const Expr>;
using Block = std::vector<Stmt>;

// Identified by its address.
struct Variable {
  std::string name;
  Type type;
  Span span;
  // Whether any assignment names it; the initialiser of its declaration does not count.
  bool is_assigned = false;
};

struct Index {
  enum class Kind : std::uint8_t { Single, Multiple, Range };
  Kind kind = Kind::Single;
  ExprPtr first;  // the index, the array of indices, or the start of a range (null if open)
  ExprPtr last;   // the end of a range (null if open)
};

// How a call treats a container that is passed for a scalar parameter. All such containers must
// have the same sizes, and the function is applied at each position.
enum class Broadcast : std::uint8_t { None, Map, Sum, Product };

namespace expr {
struct Int {
  std::int64_t value;
};
struct Real {
  double value;
};
struct Imaginary {
  double value;
};
struct String {
  std::string text;
};
struct Name {
  const Variable* variable;
};
struct FunctionName {
  const Function* function;
};
struct Target {};
struct Call {
  const Function* function;
  std::vector<ExprPtr> arguments;
  Broadcast broadcast = Broadcast::None;
  bool is_unnormalised = false;  // written with `~`, `_lupdf` or `_lupmf`
};
// Converts each scalar to that of the expression's type.
struct Promote {
  ExprPtr value;
};
// Evaluates only the branch taken. `&&` and `||` are written with it.
struct Conditional {
  ExprPtr condition, if_true, if_false;
};
struct Indexed {
  ExprPtr value;
  std::vector<Index> indices;
};
struct Member {
  ExprPtr tuple;
  int position;
};  // from 0
// `{a, b}`, `[a, b]` or `(a, b)`, by the expression's type. The elements of a matrix are its rows,
// and those of a string are the parts of a message.
struct List {
  std::vector<ExprPtr> elements;
};
// The prelude's `build`: one index for each size, counting from 1.
struct Build {
  std::vector<ExprPtr> sizes;
  std::vector<const Variable*> indices;
  ExprPtr element;
};
}  // namespace expr

struct Expr {
  Type type;
  Span span;
  std::variant<expr::Int, expr::Real, expr::Imaginary, expr::String, expr::Name, expr::FunctionName,
               expr::Target, expr::Call, expr::Promote, expr::Conditional, expr::Indexed,
               expr::Member, expr::List, expr::Build>
      node;
};

// One size for each index of a type; for a tuple, those of the arrays around it, then its parts.
struct Sizes {
  std::vector<ExprPtr> dims;
  std::vector<Sizes> elements;
};

namespace stmt {
struct Declare {
  const Variable* variable;
  std::optional<Sizes> sizes;  // absent for `auto`, which takes those of the initialiser
  ExprPtr initial;             // may be null
};
// `place` is a Name inside any number of Indexed and Member nodes.
struct Assign {
  ExprPtr place, value;
};
struct Increment {
  enum class Kind : std::uint8_t { Target, Jacobian, Tilde, Truncation };
  Kind kind;
  ExprPtr value;  // a real; for Tilde, the call of the density
};
struct Evaluate {
  ExprPtr call;
};
struct Scope {
  Block body;
};
struct If {
  ExprPtr condition;
  Block if_true, if_false;
};
struct For {
  const Variable* index;
  ExprPtr first, last;
  Block body;
};
struct While {
  ExprPtr condition;
  Block body;
};
struct Break {};
struct Continue {};
struct Return {
  ExprPtr value;
};  // null in a void function
struct Print {
  std::vector<ExprPtr> parts;
};
struct Check {
  // Reject discards the point and Fatal ends the run. Explain is a Reject whose failure makes the
  // log density non-finite anyway, so that fast code may leave it out.
  enum class Kind : std::uint8_t { Reject, Fatal, Explain };
  Kind kind;
  ExprPtr condition;  // what must hold; null for `reject` and `fatal_error`, which always fail
  std::vector<ExprPtr> parts;
};
}  // namespace stmt

struct Stmt {
  Span span;
  std::variant<stmt::Declare, stmt::Assign, stmt::Increment, stmt::Evaluate, stmt::Scope, stmt::If,
               stmt::For, stmt::While, stmt::Break, stmt::Continue, stmt::Return, stmt::Print,
               stmt::Check>
      node;
};

// A user's function, or one instance of a prelude function.
struct Function {
  std::string name;
  Span span;
  std::vector<const Variable*> parameters;
  Type result;
  std::optional<Block> body;  // absent for a primitive
  // Whether it, or anything that it calls, draws, prints, or reads or adds to the target.
  bool has_effects = false;
  bool is_recursive = false;
  // Of an instance: see annotations.hpp; and the functions that were passed to it, in order.
  std::shared_ptr<const Annotations> annotations{};
  std::vector<const Function*> passed{};
};

// A variable that is read from a file or written to the draws.
struct Declared {
  const Variable* variable;
  Sizes sizes;
};

struct Input {
  Declared declared;
  Block validate;            // checks its constraint
  ExprPtr lower{}, upper{};  // its bounds, if it has any
};

struct Parameter {
  Declared declared;
  Declared free;      // its unconstrained counterpart, in Stan's order
  Block constrain;    // declares and sets the variable from `free`, adding to the Jacobian
  Block unconstrain;  // validates the variable, then declares and sets `free` from it
  // Either may be null. The counterpart of an integer is the same number, as a real.
  ExprPtr lower{}, upper{};
  // Any constraint on whole vectors or matrices, by the stem of its functions, such as "simplex".
  std::string constraint{};
  // Set if it holds the missing entries of a data variable: the data that lists their indices. Both
  // blocks then go on to declare that variable again, filled in.
  const Variable* missing_places = nullptr;

  [[nodiscard]] bool is_integer() const { return declared.variable->type.scalar == Scalar::Int; }
};

// A block whose top-level variables outlive it. Its body ends by checking their constraints.
struct OutputBlock {
  Block body;
  std::vector<Declared> variables;
};

struct Program {
  std::vector<Input> data;
  OutputBlock transformed_data;
  std::vector<Parameter> parameters;
  OutputBlock transformed_parameters;
  Block model;
  OutputBlock generated_quantities;
  std::vector<std::string> warnings;
  IncludedFiles included;
  // Owns the files, variables and functions that the nodes point to.
  std::shared_ptr<const void> storage;
};

// Parses and checks. `name` labels messages and anchors #include, which also looks in
// `include_paths`, and reads no disk if any files are `carried`. `missing` is as in CompileOptions.
// Throws InputError.
Program check_program(const std::string& name, const std::string& text,
                      const std::vector<std::string>& include_paths = {},
                      const IncludedFiles& carried = {},
                      const std::vector<std::string>& missing = {});

}  // namespace mixwell::lang
