#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace mixwell::base {

// Saves state as bytes, or restores it from them, so that a class lists its state once:
//
//   void persist(Archive& archive) { archive(step_size_, position_, metric_); }
//
// It takes anything with such a method; numbers, enumerations and plain structs of them (an Rng is
// one); strings, vectors, optionals and maps of those; and a function to call with the archive. The
// bytes suit this build alone.
class Archive {
 public:
  // For saving.
  Archive() = default;
  // For restoring. Bytes that do not fit what is asked of them throw Mismatch.
  explicit Archive(std::string_view bytes) : unread_(bytes), is_restoring_(true) {}

  struct Mismatch {};

  template <class... Parts>
  void operator()(Parts&... parts) {
    (take(parts), ...);
  }

  // Plain values in place, whose number is known without the archive.
  template <class T>
  void in_place(T* first, std::size_t count) {
    static_assert(is_plain<T>);
    take_bytes(first, count * sizeof(T));
  }

  // Saves the condition, or returns the one that was saved: for parts that may be absent.
  bool agrees_on(bool condition) {
    take(condition);
    return condition;
  }

  [[nodiscard]] bool is_restoring() const { return is_restoring_; }
  [[nodiscard]] bool is_exhausted() const { return unread_.empty(); }
  [[nodiscard]] std::string bytes() && { return std::move(saved_); }

 private:
  template <class T>
  static constexpr bool has_method = requires(T& part, Archive& archive) { part.persist(archive); };
  template <class T>
  static constexpr bool is_plain =
      !has_method<T> && std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

  template <class T>
  void take(T& part) {
    if constexpr (has_method<T>) {
      part.persist(*this);
    } else if constexpr (std::is_invocable_v<T&, Archive&>) {
      part(*this);
    } else {
      static_assert(is_plain<T>, "give this type a method persist(Archive&)");
      take_bytes(&part, sizeof(T));
    }
  }

  template <class T>
  void take(std::vector<T>& parts) {
    parts.resize(take_count(parts.size(), is_plain<T> ? sizeof(T) : 1));
    if constexpr (is_plain<T>) {
      take_bytes(parts.data(), parts.size() * sizeof(T));
    } else {
      for (T& part : parts) take(part);
    }
  }

  template <class T>
  void take(std::optional<T>& part) {
    if (!agrees_on(part.has_value())) return part.reset();
    take(part ? *part : part.emplace());
  }

  template <class Key, class T, class Order>
  void take(std::map<Key, T, Order>& parts) {
    std::vector<std::pair<Key, T>> entries(parts.begin(), parts.end());
    take(entries);
    if (is_restoring_) parts = {entries.begin(), entries.end()};
  }

  template <class First, class Second>
  void take(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }

  void take(bool& flag);
  void take(std::string& text);
  void take(std::vector<bool>& flags);
  // Of parts that fill at least `bytes_each`.
  std::size_t take_count(std::size_t count, std::size_t bytes_each);
  void take_bytes(void* place, std::size_t count);

  std::string saved_;
  std::string_view unread_;
  bool is_restoring_ = false;
};

template <class... Parts>
std::string pack(Parts&&... parts) {
  Archive archive;
  archive(parts...);
  return std::move(archive).bytes();
}

// Throws Archive::Mismatch unless the parts take all of the bytes.
template <class... Parts>
void unpack(std::string_view bytes, Parts&&... parts) {
  Archive archive(bytes);
  archive(parts...);
  if (!archive.is_exhausted()) throw Archive::Mismatch{};
}

}  // namespace mixwell::base
