#include "compiler/passes/log_sums.hpp"

#include <limits>

namespace mixwell::passes {

using namespace ir;

Ids exponents_of(const Function& function, const Usage& usage, Id id) {
  Ids exponents;
  for (const Id operand : function[id].operands) {
    const bool is_branch = function[operand].op == Op::LogAddExp &&
                           usage.users(operand).size() == 1 &&
                           function[operand].region == function[id].region;
    const Ids more = is_branch ? exponents_of(function, usage, operand) : Ids{operand};
    exponents.insert(exponents.end(), more.begin(), more.end());
  }
  return exponents;
}

Id emit_shift(Builder& out, const Ids& values) {
  Id shift = out.real(-1e308);
  for (const Id value : values) shift = out.select(out.less(shift, value), value, shift);
  const Id most = out.real(std::numeric_limits<double>::max());
  shift = out.select(out.less(shift, most), shift, most);
  return out.apply(Op::WithPartials, {shift, shift, out.real(0)});
}

}  // namespace mixwell::passes
