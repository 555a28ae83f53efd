#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace mixwell::io {

// Text that is mostly rows of numbers, each in the fewest digits that read back to the same bits.
// With fmt in its place, a whole run with a thousand columns takes a fifth to a quarter longer.
class CsvText {
 public:
  void add_row(std::span<const double> values);
  void add(std::string_view text);
  void clear() { size_ = 0; }

  [[nodiscard]] std::string_view view() const { return {text_.get(), size_}; }

  // A number, ready to be written.
  struct Cell {
    std::uint64_t bits = 0;
    // Its text without the sign: the first word, laid over the others, which begin at `second_at`.
    std::array<std::uint64_t, 3> words{'0'};
    std::uint8_t second_at = 8;
    std::uint8_t length = 1;
    // Unless this is zero, the text is followed by "e-" and it.
    std::uint8_t tenths = 0;
    bool is_negative = false;
  };

 private:
  char* make_room(std::size_t count);

  std::unique_ptr<char[]> text_;  // NOLINT(*-avoid-c-arrays): left unfilled, unlike a vector
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  // Of the last row. Step sizes and rejected proposals repeat it, and need not be spelt again.
  std::vector<Cell> cells_;
};

}  // namespace mixwell::io
