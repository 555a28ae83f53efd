#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "compiler/lang/prelude.hpp"
#include "compiler/lang/program.hpp"

namespace mixwell::lang {

using TypeBindings = std::vector<std::pair<std::string_view, Type>>;

// Null if the name is not bound.
const Type* find_binding(const TypeBindings& bindings, std::string_view name);

// The one type that a pattern stands for, given its variables.
Type substitute(const ast::Pattern& pattern, const TypeBindings& bindings = {});

// How a declaration takes some arguments.
struct Match {
  std::vector<Type> parameters;
  std::vector<Type> arguments;  // after promotion; unlike its parameter, one may be a container
  TypeBindings bindings;
  int promotions = 0;
  bool is_generic = false;
  Broadcast broadcast = Broadcast::None;
  Type shape;  // of the containers that are broadcast over
};

// Any function matches a function parameter here: its own signature is checked later.
std::optional<Match> match(const ast::Function& declaration, std::span<const Type> arguments,
                           Prelude& prelude);

// Whether the argument at one position would do, whatever the others are.
bool accepts(const ast::Function& declaration, std::size_t position, const Type& argument,
             Prelude& prelude);

// As a user should read them, with sets and type variables written out.
std::string describe(const ast::Function& declaration, Prelude& prelude);
std::string describe(const ast::Function& declaration, std::size_t position, Prelude& prelude);

}  // namespace mixwell::lang
