#pragma once

// Values cross as plain Python objects, and arrays as buffers of doubles. So the module needs no
// NumPy, and every result can be pickled.

#include <nanobind/nanobind.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mixwell/data.hpp"
#include "mixwell/draws.hpp"
#include "mixwell/target.hpp"

namespace mixwell::python {

namespace nb = nanobind;

// A name from one of the package's Python modules.
nb::object package(const char* module, const char* name);

// The memory of a C-contiguous array of doubles, or of the bytes of one.
class Reals {
 public:
  explicit Reals(nb::handle object);
  Reals(const Reals&) = delete;
  Reals& operator=(const Reals&) = delete;
  ~Reals() { PyBuffer_Release(&view_); }

  [[nodiscard]] MutableValues values() const {
    return {static_cast<double*>(view_.buf), static_cast<std::size_t>(view_.len) / sizeof(double)};
  }

 private:
  Py_buffer view_{};
};

// False, with `values` as it was, unless the object is a contiguous vector of that many doubles.
bool try_copy(nb::handle object, MutableValues values);

nb::bytes bytes_of(Values values);

template <class Item, class Member>
nb::bytes column_of(const std::vector<Item>& items, Member member) {
  std::vector<double> values;
  for (const Item& item : items) values.push_back(item.*member);
  return bytes_of(values);
}

nb::object to_python(std::string_view text);
nb::object to_python(const DataValue& value);
template <class Number>
  requires std::is_arithmetic_v<Number>
nb::object to_python(Number number) {
  return nb::cast(number);
}
template <class T>
nb::object to_python(const std::optional<T>& value) {
  return value ? to_python(*value) : nb::none();
}
template <class T>
nb::object to_python(const std::vector<T>& values) {
  nb::list list;
  for (const T& value : values) list.append(to_python(value));
  return list;
}
template <class T, class Order>
nb::object to_python(const std::map<std::string, T, Order>& values) {
  nb::dict dict;
  for (const auto& [key, value] : values) dict[to_python(key)] = to_python(value);
  return dict;
}

// Builds a dict.
class Record {
 public:
  template <class T>
  Record& add(const char* key, const T& value) {
    if constexpr (std::is_base_of_v<nb::handle, T>) {
      dict[key] = value;
    } else {
      dict[key] = to_python(value);
    }
    return *this;
  }

  nb::dict dict;
};

// Each throws InputError, saying what `name` must be.
void read(nb::handle object, std::string_view name, bool& value);
void read(nb::handle object, std::string_view name, double& value);
void read(nb::handle object, std::string_view name, std::size_t& value);
void read(nb::handle object, std::string_view name, std::string& value);
void read(nb::handle object, std::string_view name, std::filesystem::path& value);
void read(nb::handle object, std::string_view name, std::vector<double>& values);
void read(nb::handle object, std::string_view name, DataValue& value);
void read(nb::handle object, std::string_view name, Draws& draws);

// On macOS this is not std::size_t.
void read(nb::handle object, std::string_view name, std::same_as<std::uint64_t> auto& value) {
  std::size_t whole = value;
  read(object, name, whole);
  value = whole;
}

template <class T>
void read(nb::handle object, std::string_view name, std::optional<T>& value);
template <class T, class Order>
void read(nb::handle object, std::string_view name, std::map<std::string, T, Order>& values);

// One name or path stands for a list of one.
template <class T>
void read(nb::handle object, std::string_view name, std::vector<T>& values) {
  values.clear();
  if (nb::isinstance<nb::str>(object) || !nb::hasattr(object, "__iter__")) {
    read(object, name, values.emplace_back());
    return;
  }
  for (const nb::handle element : object) read(element, name, values.emplace_back());
}

template <class T>
void read(nb::handle object, std::string_view name, std::optional<T>& value) {
  read(object, name, value.emplace());
}

// The items of a mapping.
nb::object items_of(nb::handle object, std::string_view name);

template <class T, class Order>
void read(nb::handle object, std::string_view name, std::map<std::string, T, Order>& values) {
  for (const nb::handle item : items_of(object, name)) {
    std::string key;
    read(item[0], "each key of " + std::string(name), key);
    read(item[1], name, values[key]);
  }
}

// Reads a dict. An entry that is absent or None leaves its field as it was.
class Fields {
 public:
  explicit Fields(nb::handle dict) : dict_(dict) {}

  // Null for such an entry.
  [[nodiscard]] nb::handle find(const char* key) const;

  // The elements of a list; none for such an entry.
  [[nodiscard]] nb::object items(const char* key) const;

  template <class T>
  const Fields& operator()(const char* key, T& field) const {
    if (const nb::handle value = find(key)) read(value, key, field);
    return *this;
  }

  template <class T>
  [[nodiscard]] T get(const char* key, T field = {}) const {
    (*this)(key, field);
    return field;
  }

 private:
  nb::handle dict_;
};

// The chains move into one block, of which Python's arrays are views. Each is freed as it goes, and
// a short one is padded with NaN.
Record record_of(Draws&& draws);

}  // namespace mixwell::python
