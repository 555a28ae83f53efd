// The `mixwell` of a wheel. It runs the engine that the Python package holds, and starts no Python,
// which would take as long as a small run.
//
// It uses the C library alone. The C++ library of a macOS wheel lies in the package, and no fixed
// path leads there from the folder in which pip puts programs.

#include <dlfcn.h>
#include <glob.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

// Where the package may be, from the folder above the program's.
constexpr const char* package_folders[] = {
    "lib/mixwell",                      // in the archive
    "lib*/python*/*-packages/mixwell",  // in an environment, or a user's or the system's folders
    "mixwell",                          // after `pip install --target`
};

using Path = char[PATH_MAX];

// The folder above the program's.
bool find_prefix(Path& prefix) {
#ifdef __APPLE__
  Path program;
  std::uint32_t size = sizeof(program);
  if (_NSGetExecutablePath(program, &size) != 0) return false;
#else
  const char* program = "/proc/self/exe";
#endif
  if (realpath(program, prefix) == nullptr) return false;
  for (int level = 0; level < 2; ++level) {
    if (char* slash = std::strrchr(prefix, '/')) *slash = '\0';
  }
  return true;
}

// Its name holds the version, since several Pythons may share one folder of programs.
bool find_engine(const Path& prefix, glob_t& found) {
  char pattern[3 * sizeof(Path)];
  std::size_t used = 0;
  for (const char* c = prefix; *c != '\0'; ++c) {
    if (*c != '/') pattern[used++] = '\\';
    pattern[used++] = *c;
  }
  for (const char* folder : package_folders) {
    std::snprintf(pattern + used, sizeof(Path), "/%s/" MIXWELL_ENGINE, folder);
    if (glob(pattern, 0, nullptr, &found) == 0) return true;
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  Path prefix;
  if (!find_prefix(prefix)) {
    std::perror("mixwell cannot find its own folder");
    return 1;
  }
  glob_t found{};
  if (!find_engine(prefix, found)) {
    std::fprintf(stderr,
                 "mixwell needs its " MIXWELL_ENGINE
                 ", which is not installed under %s. Install it again; to run it from another "
                 "folder, link to the program rather than copy it.\n",
                 prefix);
    return 1;
  }
  // Compiled models look among the global symbols for the maths library that the engine brings.
  void* engine = dlopen(found.gl_pathv[0], RTLD_LAZY | RTLD_GLOBAL);
  void* entry = engine == nullptr ? nullptr : dlsym(engine, "main");
  if (entry == nullptr) {
    std::fprintf(stderr, "mixwell cannot start: %s\n", dlerror());
    return 1;
  }
  return reinterpret_cast<int (*)(int, char**)>(entry)(argc, argv);
}
