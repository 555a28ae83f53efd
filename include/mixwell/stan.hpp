#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "mixwell/data.hpp"
#include "mixwell/target_parts.hpp"

namespace mixwell {

struct StanSource {
  // Names the program in messages, and anchors its #include lines.
  std::filesystem::path path = "model.stan";
  std::string text;
  // Other folders in which #include looks.
  std::vector<std::string> include_paths{};
  // The text of each included file, by its path. If there are any, #include reads no disk.
  std::map<std::string, std::string> included{};

  static StanSource read(const std::filesystem::path& path);
  // Fills `included`, so that the source stands alone. Throws InputError for a bad program.
  void gather_includes();
};

struct CompileOptions {
  // Off, the density is that of the declared scale, as maximum likelihood needs.
  bool jacobian = true;
  // Fixes the random numbers of the transformed data block.
  std::uint64_t seed = 0;
  // Data variables whose NaN entries are unknowns, to be sampled with the parameters.
  std::vector<std::string> missing{};
  // Optimisation passes to leave out, by name; "all" leaves out every one.
  std::vector<std::string> disabled_passes{};
  // Passes after which the IR is printed to standard error.
  std::vector<std::string> print_after{};
  // Runs the IR in the interpreter, in place of machine code.
  bool interpret = false;
  // The width of vector loops, a power of two; zero for the host's.
  int lanes = 0;
  // Where large loops run: "cpu", "gpu", or a number from mixwell/devices.hpp.
  std::string device = "cpu";
};

// A Stan program with its data, compiled to machine code. Every normalising constant is kept.
class StanModel : public Target {
 public:
  // Overwrites the coordinates of `point` that belong to the parameters given in `values`.
  void unconstrain(const Data& values, std::span<double> point) const override = 0;

  // The same, from a value for each parameter column.
  virtual void unconstrain(std::span<const double> parameters, std::span<double> point) const = 0;

  // What the type checker had to say of a program that it accepted.
  [[nodiscard]] virtual const std::vector<std::string>& warnings() const = 0;

  // Compiles the gradient now, which otherwise happens on its first use.
  virtual void prepare_gradient() const = 0;

  // The parameter columns alone; unlike a draw, this runs no later block.
  virtual void constrain(std::span<const double> point, std::span<double> parameters) const = 0;
};

// Checks syntax and types, without data. Returns the warnings, or throws InputError.
std::vector<std::string> check(const StanSource& source);

// Sends the lines of every program's `print` statements to `sink`, which any thread may then call.
// Null stands for standard output.
void redirect_print(void (*sink)(std::string_view line));

// Throws InputError for a mistake in the program or the data.
std::unique_ptr<StanModel> compile(const StanSource& source, const Data& data = {},
                                   const CompileOptions& options = {});

}  // namespace mixwell
