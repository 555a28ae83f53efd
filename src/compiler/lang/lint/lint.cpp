#include "compiler/lang/lint/lint.hpp"

#include <algorithm>
#include <cstddef>

namespace mixwell::lang {

void Findings::add(const Span& span, const std::string& message, const std::string& hint) {
  constexpr std::size_t most_warnings = 20;
  const auto is_here = [&](const Span& other) {
    return other.file == span.file && other.line == span.line && other.column == span.column;
  };
  if (places_.size() == most_warnings || std::ranges::any_of(places_, is_here)) return;
  places_.push_back(span);
  warnings.push_back(located(span, "warning: " + message) + "\n" + hint);
}

Warnings lint(const Program& program) {
  Warnings all = program.warnings;
  for (const auto find : {find_repeated_variates, find_misfit_densities, find_dropped_constants}) {
    const Warnings found = find(program);
    all.insert(all.end(), found.begin(), found.end());
  }
  return all;
}

}  // namespace mixwell::lang
