#pragma once

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <system_error>

#include "mixwell/error.hpp"

namespace mixwell::io {

// As on a full disk.
class WriteError : public RunError {
 public:
  using RunError::RunError;
};

// A file that is not there, or that ends too soon.
class MissingError : public InputError {
 public:
  using InputError::InputError;
};

// With the reason, which by default is that of the last system call.
[[noreturn]] void fail_to_write(const std::filesystem::path& path,
                                std::error_code error = {errno, std::generic_category()});

// An open file. Reading throws InputError, and writing WriteError. Threads may share it.
class File {
 public:
  // Writing creates the file, and keeps what it holds. A stream takes only `write`, at its end.
  enum class Use : std::uint8_t { read, write, stream };

  File(std::filesystem::path path, Use use);
  // One with no name, which goes when it is closed.
  static std::shared_ptr<File> temporary(const std::filesystem::path& folder);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // The next bytes; none at the end.
  std::size_t read_some(std::span<char> bytes);
  void read_at(std::size_t offset, std::span<char> bytes) const;
  void write_at(std::size_t offset, std::string_view bytes) const;
  [[nodiscard]] std::size_t size() const;
  void resize(std::size_t size) const;
  // Returns where they went.
  std::size_t append(std::string_view bytes);
  void write(std::string_view bytes) const;
  // Ends all writing that matters: a network file system may report a full quota only now.
  void close();

 private:
  File(std::filesystem::path path, int descriptor, Use use);
  [[noreturn]] void fail(Use use) const;

  std::filesystem::path path_;
  int descriptor_;
  std::atomic<std::size_t> end_ = 0;
};

template <class T>
std::string_view bytes_of(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class T>
std::span<char> room_of(std::span<T> values) {
  return {reinterpret_cast<char*>(values.data()), values.size_bytes()};
}

// Readers see the old contents or the new, whenever the process ends. If `is_durable`, that holds
// when the power fails too.
void replace_file(const std::filesystem::path& path, std::string_view bytes,
                  bool is_durable = false);

// Waits until the file or folder, if there is one, is on the disk. Throws WriteError.
void sync(const std::filesystem::path& path);

// These throw WriteError.
void make_folder(const std::filesystem::path& path);
void move_entry(const std::filesystem::path& from, const std::filesystem::path& to);

// XXH3, which is the same on every machine.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);

}  // namespace mixwell::io
