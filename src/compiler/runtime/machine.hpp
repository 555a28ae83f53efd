#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/runtime/functions.hpp"
#include "mixwell/rng.hpp"

namespace mixwell::runtime {

// One element of a buffer. Booleans are integers.
union Word {
  double real;
  std::int64_t integer;
};

// Aligned so that no vector load straddles two cache lines.
using Words = std::vector<Word, boost::alignment::aligned_allocator<Word, 64>>;

// How a function ended.
enum class Status : std::uint8_t { Done, Rejected, Fatal };

constexpr std::string_view out_of_memory = "there is not enough memory to evaluate the program";

// Growable memory, aligned for any vector. Compiled code reads the first two members.
struct Block {
  Word* words = nullptr;
  std::int64_t capacity = 0;

  Block() = default;
  Block(const Block&) = delete;
  Block(Block&& other) noexcept;
  Block& operator=(const Block&) = delete;
  Block& operator=(Block&&) = delete;
  ~Block();

  // Keeps the contents. False if the memory cannot be had.
  bool reserve(std::int64_t size) noexcept;
};

// The values that one node took, by row. Stores nothing while they are all equal.
class Column {
 public:
  void record(std::int64_t row, Word value);

  [[nodiscard]] bool is_constant() const { return values_.empty(); }
  [[nodiscard]] Word first() const { return first_; }
  // Rows that were never recorded hold the first value.
  Words take(std::int64_t rows);

 private:
  bool is_set_ = false;
  Word first_{};
  Words values_;
};

// The mutable state of one function on one thread.
struct Machine {
  // The tape, the buffers of fixed size, then one block for each buffer of varying size.
  std::vector<Block> blocks;
  Rng* rng = nullptr;
  // What Write has added since the last Print; after a failure, its message.
  std::string text;
  std::map<std::int64_t, Column> columns;
  std::map<std::int64_t, Words> exports;

  void write(double value);
  void write(std::int64_t value);
  void print();

  // The state of a function that this one calls through `caller`.
  Machine& callee(const void* caller);

 private:
  std::map<const void*, std::unique_ptr<Machine>> callees_;
};

// Work on whole containers that compiled code hands over: a dense kernel, or a solver that calls
// back into compiled code. The contract is that of Kernel. A failure may leave a message in the
// machine's text.
class Operation {
 public:
  Operation(std::string name, int outputs) : name_(std::move(name)), outputs_(outputs) {}
  virtual ~Operation() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int outputs() const { return outputs_; }
  // Whether it draws or prints, and so must run exactly where and as often as it is written.
  [[nodiscard]] virtual bool has_effects() const { return false; }

  virtual Status forward(Machine& machine, std::span<const Array> arguments) const = 0;
  virtual Status reverse(Machine& machine, std::span<const Array> arguments) const = 0;

 private:
  std::string name_;
  int outputs_;
};

std::shared_ptr<const Operation> make_operation(const Kernel& kernel);

}  // namespace mixwell::runtime
