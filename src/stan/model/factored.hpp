#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "compiler/discrete/bins.hpp"
#include "compiler/discrete/isolate.hpp"
#include "compiler/lower/loaded_program.hpp"
#include "mixwell/conditionals.hpp"
#include "stan/model/compiler.hpp"
#include "stan/model/lazy.hpp"

namespace mixwell::model {

// A density with each parameter in an argument of its own, and what is known of the terms that
// hold each one. Everything is worked out when it is first needed.
class Factored {
 public:
  struct Conditional {
    // Without them the function has one bin, and each element is a group of its own.
    const discrete::Bins* bins;
    std::vector<discrete::Elements> groups, shared_bins;
    ir::Function optimised;
    double cost;
  };

  struct Parameter {
    Parameter(const Factored& owner, lower::Segment segment, int argument);

    lower::Segment segment;
    int argument;
    Lazy<discrete::Isolated> parts;
    Lazy<std::optional<discrete::Bins>> bins;
    Lazy<Conditional> conditional;
    Lazy<std::unique_ptr<ir::Executable>> code;
  };

  Factored(std::shared_ptr<const Compiler> compiler, const std::vector<lower::Segment>& segments,
           std::function<ir::Function()> density);

  std::shared_ptr<const Compiler> compiler;
  std::function<ir::Function()> density;
  // Empty if no term can be left out.
  Lazy<std::optional<ir::Function>> terms;
  std::deque<Parameter> parameters;
};

// Where each parameter stands in a point.
using Layout = std::vector<lower::Segment>;

// `whole` is a target with this density and layout; it must outlive the result.
std::unique_ptr<Conditionals> conditionals_of(std::shared_ptr<const Factored> factored,
                                              Layout layout, const Target& whole);

// Null if the terms cannot be told apart.
std::unique_ptr<Factors> factors_of(const Factored& factored, const Layout& layout);

// Null if no integer parameter of `joint` can be summed out, but for those that have a coordinate
// in `kept`.
std::unique_ptr<Target> sum_out(std::shared_ptr<const Target> joint,
                                std::shared_ptr<const Factored> factored, Coordinates kept,
                                std::string& note);

}  // namespace mixwell::model
