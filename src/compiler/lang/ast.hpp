#pragma once

// A program as it was written. Its text points into the source files.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/lang/source.hpp"
#include "compiler/lang/type.hpp"

namespace mixwell::lang {
struct Annotations;
}

namespace mixwell::lang::ast {

struct Name {
  std::string_view text;
  Span span;
};

struct Expr {
  enum class Kind : std::uint8_t {
    Int,
    Real,
    Imaginary,
    String,
    Name,
    Target,
    Call,         // text(operands...)
    BarCall,      // text(operand | operands...)
    Prefix,       // text operand
    Infix,        // operand text operand
    Transpose,    // operand'
    Conditional,  // operand ? operand : operand
    Indexed,      // operand[operands...]
    Range,        // operand : operand, as an index
    Omitted,      // an open end of a range or a truncation
    Member,       // operand.text
    Array,        // {operands...}
    RowVector,    // [operands...]
    Tuple,        // (operands...)
    Build,        // build text[sizes...](indices...: element), with operands in that order
    Spread,       // ...text, as an argument
  };
  Kind kind;
  Span span;
  std::string_view text{};
  std::vector<Expr> operands{};
  int height = 1;  // of the tree below it
};

// The type in a declaration.
struct SizedType {
  Name name;  // a type keyword, "tuple", "auto" or a type variable
  std::vector<Expr> array_sizes;
  std::vector<Expr> sizes;
  std::optional<Expr> lower, upper, offset, multiplier;
  std::vector<SizedType> elements;
};

struct Stmt {
  enum class Kind : std::uint8_t {
    Declare,   // type name = operand;
    Assign,    // operand name operand; where the name is `=`, `+=` and so on
    Tilde,     // a call with the variate first, then any two bounds of a truncation
    Target,    // target += operand;
    Jacobian,  // jacobian += operand;
    Call,      // operand;
    Block,     // { body... }
    If,        // if (operand) body else body
    While,     // while (operand) body
    For,       // for (name in operand : operand) body
    ForEach,   // for (name in operand) body
    Break,
    Continue,
    Return,
    Print,
    Reject,
    FatalError,
    Require,
    Insist,
    Explain,
  };
  Kind kind;
  Span span;
  Name name{};
  std::vector<Expr> operands{};
  std::vector<Stmt> body{};
  std::shared_ptr<const SizedType> type{};
};

// The type in a signature. In the prelude it may stand for many.
struct Pattern {
  Form form = Form::Void;
  Scalar scalar = Scalar::Real;
  int array_dims = 0;
  std::string_view name{};          // of a set, a type variable or `auto`, in place of the form
  std::vector<Pattern> elements{};  // of a tuple; or a function's result, then its parameters
  std::string_view forwarded{};     // the parameter that holds a function's further arguments
  bool is_data = false;
};

struct Parameter {
  Pattern type;
  Name name;
};

// `type Vec = vector | row_vector`, or `<V: Vec>`.
struct TypeSet {
  std::string_view name;
  std::vector<Pattern> members;
};

enum class Broadcasting : std::uint8_t { None, Elementwise, Algebra, Vectorised };

struct Function {
  Name name;
  Pattern result;
  std::vector<Parameter> parameters;
  std::string_view rest;  // names any further arguments, if it takes them
  std::vector<TypeSet> type_variables;
  Broadcasting broadcasting = Broadcasting::None;
  bool is_private = false;
  std::shared_ptr<Annotations> annotations;  // in the prelude, shared by the overloads of a name
  std::optional<Stmt> body;
};

enum class Section : std::uint8_t {
  Functions,
  Data,
  TransformedData,
  Parameters,
  TransformedParameters,
  Model,
  GeneratedQuantities,
};

inline constexpr auto kSectionNames =
    std::to_array<std::string_view>({"functions", "data", "transformed data", "parameters",
                                     "transformed parameters", "model", "generated quantities"});

inline std::string_view name_of(Section section) {
  return kSectionNames.at(static_cast<std::size_t>(section));
}

struct Program {
  std::vector<Function> functions;
  std::array<std::vector<Stmt>, kSectionNames.size()> sections;

  [[nodiscard]] const std::vector<Stmt>& operator[](Section section) const {
    return sections.at(static_cast<std::size_t>(section));
  }
};

}  // namespace mixwell::lang::ast
