#include "io/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/system.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace mixwell::io {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

int flags_for(File::Use use) {
  if (use == File::Use::read) return O_CLOEXEC | O_RDONLY;
  return O_CLOEXEC | O_CREAT | (use == File::Use::write ? O_RDWR : O_WRONLY | O_APPEND);
}

template <class Call>
ssize_t uninterrupted(Call call) {
  while (true) {
    if (const ssize_t result = call(); result >= 0 || errno != EINTR) return result;
  }
}

}  // namespace

void fail_to_write(const fs::path& path, std::error_code error) {
  throw WriteError(fmt::format("{}: cannot be written: {}", path.string(), error.message()));
}

File::File(fs::path path, Use use) : File(path, open(path.c_str(), flags_for(use), 0666), use) {}

File::File(fs::path path, int descriptor, Use use)
    : path_(std::move(path)), descriptor_(descriptor) {
  if (descriptor_ < 0) fail(use);
  if (use == Use::write) end_ = size();
}

std::shared_ptr<File> File::temporary(const fs::path& folder) {
  std::string name = folder / "mixwell-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(name.c_str());
  return std::shared_ptr<File>(new File(name, descriptor, Use::write));
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) fail(Use::write);
}

std::size_t File::read_some(std::span<char> bytes) {
  const ssize_t count =
      uninterrupted([&] { return read(descriptor_, bytes.data(), bytes.size()); });
  if (count < 0) fail(Use::read);
  return count;
}

void File::read_at(std::size_t offset, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted(
        [&] { return pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
    if (count < 0) fail(Use::read);
    if (count == 0) throw MissingError(fmt::format("{}: this file is cut short", path_.string()));
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::write_at(std::size_t offset, std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] {
      return pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    });
    if (count < 0) fail(Use::write);
    bytes.remove_prefix(count);
    offset += count;
  }
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        uninterrupted([&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
    if (count < 0) fail(Use::write);
    bytes.remove_prefix(count);
  }
}

std::size_t File::size() const { return lseek(descriptor_, 0, SEEK_END); }

void File::resize(std::size_t size) const {
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) fail(Use::write);
}

std::size_t File::append(std::string_view bytes) {
  const std::size_t offset = end_.fetch_add(bytes.size());
  write_at(offset, bytes);
  return offset;
}

void File::fail(Use use) const {
  if (use != Use::read) fail_to_write(path_);
  const std::error_code error = last_error();
  const std::string message =
      fmt::format("{}: cannot be read: {}", path_.string(), error.message());
  if (error == std::errc::no_such_file_or_directory) throw MissingError(message);
  throw InputError(message);
}

void replace_file(const fs::path& path, std::string_view bytes, bool is_durable) {
  const fs::path draft = fs::path(path) += ".new";
  try {
    File file(draft, File::Use::write);
    file.write_at(0, bytes);
    if (file.size() > bytes.size()) file.resize(bytes.size());
    file.close();
    if (is_durable) sync(draft);
    move_entry(draft, path);
  } catch (const WriteError&) {
    unlink(draft.c_str());
    throw;
  }
  if (is_durable) sync(path.parent_path());
}

void sync(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // The folder that holds a run's own may be one that cannot be read.
  if (descriptor < 0 && (errno == ENOENT || errno == EACCES)) return;
  if (descriptor < 0) fail_to_write(path);
  // Some file systems report a full disk only now, and some cannot sync at all.
  const bool has_failed = !base::flush_to_disk(descriptor) && errno != EINVAL;
  const std::error_code error = last_error();
  close(descriptor);
  if (has_failed) fail_to_write(path, error);
}

void make_folder(const fs::path& path) {
  std::error_code error;
  create_directories(path, error);
  if (error) fail_to_write(path, error);
}

void move_entry(const fs::path& from, const fs::path& to) {
  std::error_code error;
  rename(from, to, error);
  if (error) fail_to_write(to, error);
}

std::uint64_t checksum(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace mixwell::io
