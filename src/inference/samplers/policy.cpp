#include "inference/samplers/policy.hpp"

namespace mixwell::samplers {

const Policy policy;

}  // namespace mixwell::samplers
