#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace mixwell::lang {

enum class Scalar : std::uint8_t { Int, Real, Complex };

// String and Function are the types of arguments only.
enum class Form : std::uint8_t { Scalar, Vector, RowVector, Matrix, Tuple, String, Function, Void };

// A type without sizes: `array_dims` levels of array around a form.
struct Type {
  Form form = Form::Void;
  Scalar scalar = Scalar::Real;
  int array_dims = 0;
  std::vector<Type> elements{};  // of a tuple

  bool operator==(const Type&) const = default;

  // How many indices it takes.
  [[nodiscard]] int rank() const {
    if (form == Form::Matrix) return array_dims + 2;
    return array_dims + (form == Form::Vector || form == Form::RowVector ? 1 : 0);
  }
};

// As a user would write it: "array[,] vector".
std::string to_string(const Type& type);

}  // namespace mixwell::lang
