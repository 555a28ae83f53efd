#include "io/output_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/text.hpp"
#include "io/draw_files.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"

namespace mixwell {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& folder, std::string_view reason) {
  throw InputError(fmt::format("{}: {}; name another folder with {}", folder.string(), reason,
                               spell::option("output")));
}

// False if the folder was there already.
bool create(const fs::path& folder) {
  std::error_code error;
  const bool is_new = create_directories(folder, error);
  if (error) refuse(folder, "this folder cannot be made: " + error.message());
  return is_new;
}

}  // namespace

fs::path io::chain_file(const fs::path& folder, std::size_t chain) {
  return folder / fmt::format("chain-{}.csv", chain + 1);
}

std::vector<fs::path> io::chain_files(const fs::path& folder) {
  constexpr std::string_view prefix = "chain-";
  std::multimap<std::size_t, fs::path> numbered;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string stem = entry.path().stem().string();
    if (entry.path().extension() != ".csv" || !stem.starts_with(prefix)) continue;
    if (const auto number = base::parse_number<std::size_t>(stem.substr(prefix.size()))) {
      numbered.emplace(*number, entry.path());
    }
  }
  std::vector<fs::path> files;
  files.reserve(numbered.size());
  for (const auto& [number, path] : numbered) files.push_back(path);
  return files;
}

std::vector<fs::path> io::result_files(const fs::path& folder) {
  std::vector<fs::path> files = chain_files(folder);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(run_files::coordinates)) files.push_back(entry.path());
  }
  using namespace run_files;
  for (const fs::path& path : {zarr_store(folder), folder / regrouped, folder / checkpoint,
                               folder / status, folder / program, folder / record}) {
    if (exists(path)) files.push_back(path);
  }
  return files;
}

OutputFolder::OutputFolder(fs::path path, bool overwrite)
    : path_(std::move(path)), is_new_(create(path_)) {
  if (access(path_.c_str(), R_OK | W_OK | X_OK) != 0) refuse(path_, "this folder is not writable");
  // The lock goes with the process, however that ends.
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const bool is_taken = flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (!is_taken && (overwrite || io::result_files(path_).empty())) return;
  close(lock_);
  if (is_taken) throw InputError(path_.string() + ": another run is writing to this folder");
  const std::string or_resume =
      exists(path_ / io::run_files::record) ? spell::command("resume") + " would add to and " : "";
  refuse(path_, fmt::format("this folder holds earlier draws, which {}{} would replace", or_resume,
                            spell::option("overwrite")));
}

OutputFolder::~OutputFolder() {
  if (is_new_) rmdir(path_.c_str());
  close(lock_);
}

void OutputFolder::clear() const {
  for (const fs::path& file : io::result_files(path_)) remove_all(file);
}

fs::path create_numbered_folder(const std::string& stem) {
  for (std::size_t number = 1;; ++number) {
    fs::path folder = fmt::format("{}-{}", stem, number);
    if (!exists(symlink_status(folder)) && create(folder)) return folder;
  }
}

}  // namespace mixwell
