#include "compiler/runtime/machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "base/memory.hpp"
#include "compiler/runtime/silence.hpp"
#include "mixwell/stan.hpp"

namespace mixwell::runtime {
namespace {

std::atomic<void (*)(std::string_view)> print_sink = nullptr;

constexpr std::int64_t cache_line_words = 8;
constexpr std::int64_t large_block_words = std::int64_t{1} << 23;
constexpr std::int64_t max_block_words = std::int64_t{1} << 36;

class KernelOperation : public Operation {
 public:
  explicit KernelOperation(const Kernel& kernel)
      : Operation(std::string(kernel.name), kernel.outputs), kernel_(kernel) {}

  Status forward(Machine& /*machine*/, std::span<const Array> arguments) const override {
    kernel_.forward(arguments.data());
    return Status::Done;
  }

  Status reverse(Machine& /*machine*/, std::span<const Array> arguments) const override {
    if (kernel_.reverse != nullptr) kernel_.reverse(arguments.data());
    return Status::Done;
  }

 private:
  Kernel kernel_;
};

}  // namespace

Block::Block(Block&& other) noexcept
    : words(std::exchange(other.words, nullptr)), capacity(std::exchange(other.capacity, 0)) {}

Block::~Block() { std::free(words); }

bool Block::reserve(std::int64_t size) noexcept {
  if (size <= capacity) return true;
  if (size > max_block_words) return false;
  const std::int64_t wanted = std::max(size, 2 * capacity);
  const std::int64_t rounded = (wanted / cache_line_words + 1) * cache_line_words;
  // Chains grow side by side. A large block counts as taken only once it has been written to.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  if (!base::has_room_for(static_cast<double>(rounded * sizeof(Word)))) return false;
  auto* grown = static_cast<Word*>(
      std::aligned_alloc(cache_line_words * sizeof(Word), rounded * sizeof(Word)));
  if (grown == nullptr) return false;
  std::copy_n(words, capacity, grown);
  if (rounded >= large_block_words) std::fill(grown + capacity, grown + rounded, Word{});
  std::free(std::exchange(words, grown));
  capacity = rounded;
  return true;
}

void Column::record(std::int64_t row, Word value) {
  if (!std::exchange(is_set_, true)) first_ = value;
  if (value.integer == first_.integer) return;
  if (std::cmp_greater_equal(row, values_.capacity()) &&
      !base::has_room_for(2.0 * static_cast<double>(row) * sizeof(Word)))
    throw std::bad_alloc();
  values_.resize(row, first_);
  values_.push_back(value);
}

Words Column::take(std::int64_t rows) {
  values_.resize(rows, first_);
  return std::move(values_);
}

void Machine::write(double value) {
  text += std::isnan(value) ? "nan" : fmt::format("{:g}", value);
}

void Machine::write(std::int64_t value) { text += std::to_string(value); }

void Machine::print() {
  if (Silence::is_held()) return text.clear();
  text += '\n';
  if (const auto sink = print_sink.load()) {
    sink(text);
  } else {
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
  text.clear();
}

Machine& Machine::callee(const void* caller) {
  std::unique_ptr<Machine>& machine = callees_[caller];
  if (!machine) machine = std::make_unique<Machine>();
  machine->rng = rng;
  return *machine;
}

std::shared_ptr<const Operation> make_operation(const Kernel& kernel) {
  return std::make_shared<KernelOperation>(kernel);
}

}  // namespace mixwell::runtime

void mixwell::redirect_print(void (*sink)(std::string_view line)) { runtime::print_sink = sink; }
