#pragma once

#include "mixwell/stan_parts.hpp"
#include "stan/workflow/facts.hpp"
#include "stan/workflow/syntax.hpp"

namespace mixwell::workflow {

enum class Role : std::uint8_t {
  likelihood,
  prior,
  constant,  // depends on no parameter and no observed data
  unclear,
};

// A statement that adds to the target.
struct Contribution {
  const Stmt* statement;
  // The innermost loop around it, or null.
  const Stmt* loop;
  Facts facts;
  std::optional<Distribution> distribution;
  Role role = Role::unclear;
  // Why that role is unclear, or only a guess; empty if it is certain.
  std::string doubt{};
};

// A program's terms, each with its role.
class Structure {
 public:
  // Throws InputError if `named` holds something other than data.
  Structure(const StanModel& model, const Observed& named);
  Structure(const Structure&) = delete;
  Structure& operator=(const Structure&) = delete;

  // Null if the statement is no term.
  [[nodiscard]] const Contribution* term_at(const Stmt& statement) const;

  // These throw InputError. The first accepts guesses.
  void require_roles() const;
  void require_certain_roles() const;
  void require_likelihood() const;

  // The transformed parameters and the model as one block, with each term replaced and no printing.
  using ReplaceTerm = std::function<void(const Contribution& term, Block& result)>;
  [[nodiscard]] Block density_with(const ReplaceTerm& replace) const;
  // The program without the terms for which `is_dropped` holds.
  [[nodiscard]] lang::Program without(
      const std::function<bool(const Contribution&)>& is_dropped) const;

  const StanModel& model;
  Editor editor;
  const lang::Program program;
  const Flow flow;
  std::vector<Contribution> terms;
  Variables observed;

 private:
  void collect(const Block& block, const Stmt* loop);
  void name_observed(const Observed& named);
  void settle_hand_written();
};

inline bool intersect(const Variables& a, const Variables& b) { return common(a, b) != nullptr; }

}  // namespace mixwell::workflow
