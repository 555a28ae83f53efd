#pragma once

// A value that has rounded to a bound has lost its gap from that bound, but the exp or the logistic
// function that it came from still knows it. This traces gaps back to those sources.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "compiler/ir/usage.hpp"

namespace mixwell::passes {

// side * (x - bound), where x is a real, or each element of a buffer.
struct Gap {
  ir::Id id;
  long double bound = 0;
  int side = 1;

  auto operator<=>(const Gap&) const = default;
};

// How a gap follows from others.
struct GapForm {
  enum class Kind : std::uint8_t {
    Opaque,
    Data,
    Exponential,  // exp(operand)
    Logistic,     // inv_logit(side * operand)
    Product,      // `scale` times the parts, each to its power
    Sum,          // of the parts; only its sign is of use
    Choice,       // a Select, between its two parts
    Element,      // a Load, from its one part
    Buffer,       // the parts are the stored values
  };
  enum class Sign : std::uint8_t { Unknown, NotNegative, Positive };
  struct Part {
    std::size_t form;
    double power = 1;
    // Multiplies the power.
    ir::Id exponent = ir::none;
  };

  Gap gap;
  Kind kind = Kind::Opaque;
  double scale = 1;
  std::vector<Part> parts{};
  // Of a product that is a root, a power or a magnitude, which hides the sign of its part.
  bool hides_sign = false;
  Sign sign = Sign::Positive;
  // Whether its log can be had from its parts, and whether that leads to any source.
  bool can_expand = true;
  bool has_source = false;

  [[nodiscard]] bool is_exact() const { return can_expand && has_source; }
};

class Gaps {
 public:
  Gaps(const ir::Function& function, const ir::Usage& usage);

  // The position of its form, which is complete after `solve`.
  std::size_t find(const Gap& gap);
  void solve();

  [[nodiscard]] const GapForm& operator[](std::size_t form) const { return forms_[form]; }
  [[nodiscard]] std::size_t size() const { return forms_.size(); }
  // The forms of all gaps of one value or buffer.
  [[nodiscard]] std::vector<std::size_t> of(ir::Id id) const;

 private:
  GapForm expand(const Gap& gap);
  GapForm expand_affine(const Gap& gap);
  GapForm expand_product(const Gap& gap);
  GapForm expand_buffer(const Gap& gap);
  [[nodiscard]] bool is_affordable(ir::Id id) const;
  [[nodiscard]] GapForm::Sign sign_of(const GapForm& form) const;
  [[nodiscard]] bool can_expand(const GapForm& form) const;

  const ir::Function& function_;
  const ir::Usage& usage_;
  double most_runs_;
  std::map<Gap, std::size_t> positions_;
  std::vector<GapForm> forms_;
};

}  // namespace mixwell::passes
