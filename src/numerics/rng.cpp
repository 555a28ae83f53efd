#include "mixwell/rng.hpp"

#include <boost/random/exponential_distribution.hpp>
#include <boost/random/normal_distribution.hpp>

namespace mixwell {
namespace {

std::uint64_t split_mix(std::uint64_t& counter) {
  std::uint64_t bits = counter += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace

Rng::Rng(std::uint64_t seed, std::uint64_t stream) {
  // Hashing the seed first keeps (seed, stream + 1) unrelated to (seed + 1, stream).
  std::uint64_t counter = split_mix(seed) ^ stream;
  counter = split_mix(counter);
  for (result_type& word : state_) word = split_mix(counter);
}

[[gnu::flatten]] double Rng::normal() {
  return boost::random::normal_distribution<double>()(*this);
}

[[gnu::flatten]] void Rng::fill_normal(std::span<double> values) {
  // A local copy keeps the state in registers.
  Rng local = *this;
  for (double& value : values) value = boost::random::normal_distribution<double>()(local);
  *this = local;
}

[[gnu::flatten]] double Rng::exponential() {
  return boost::random::exponential_distribution<double>()(*this);
}

}  // namespace mixwell
