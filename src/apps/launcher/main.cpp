// The `mixwell` of a wheel. It runs the engine that the Python package holds, and starts no Python,
// which would take as long as a small run.

#include <dlfcn.h>
#include <glob.h>

#include <cstdio>
#include <filesystem>
#include <string>

#include "mixwell/process.hpp"

namespace {

// Where the package may be, from the folder above the program's.
constexpr const char* package_folders[] = {
    "lib/mixwell",                      // in the archive
    "lib*/python*/*-packages/mixwell",  // in an environment, or a user's or the system's folders
    "mixwell",                          // after `pip install --target`
};

std::string as_pattern(const std::string& path) {
  std::string pattern;
  for (const char c : path) pattern += c == '/' ? std::string{c} : std::string{'\\', c};
  return pattern;
}

// Its name holds the version, since several Pythons may share one folder of programs.
std::string find_engine(const std::filesystem::path& prefix) {
  for (const char* folder : package_folders) {
    glob_t found{};
    const std::string pattern = as_pattern(prefix) + '/' + folder + "/" MIXWELL_ENGINE;
    std::string first = glob(pattern.c_str(), 0, nullptr, &found) == 0 ? found.gl_pathv[0] : "";
    globfree(&found);
    if (!first.empty()) return first;
  }
  return "";
}

}  // namespace

int main(int argc, char** argv) {
  const std::filesystem::path prefix = mixwell::program_path().parent_path().parent_path();
  const std::string path = find_engine(prefix);
  if (path.empty()) {
    std::fprintf(stderr,
                 "mixwell needs its " MIXWELL_ENGINE
                 ", which is not installed under %s. Install it again; to run it from another "
                 "folder, link to the program rather than copy it.\n",
                 prefix.c_str());
    return 1;
  }
  // Compiled models look among the global symbols for the maths library that the engine brings.
  void* engine = dlopen(path.c_str(), RTLD_LAZY | RTLD_GLOBAL);
  void* entry = engine == nullptr ? nullptr : dlsym(engine, "main");
  if (entry == nullptr) {
    std::fprintf(stderr, "mixwell cannot start: %s\n", dlerror());
    return 1;
  }
  return reinterpret_cast<int (*)(int, char**)>(entry)(argc, argv);
}
