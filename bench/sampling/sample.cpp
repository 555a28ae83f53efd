// bench_sample MODEL DATA SEED FOLDER does what `mixwell sample --threads 1` does. It prints, as
// JSON, the gradients taken and the processor seconds after compilation.

#include "mixwell/sample.hpp"

#include <cstdint>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "mixwell/stan.hpp"
#include "mixwell/target_parts.hpp"
#include "timers/cpu_seconds.hpp"

int main(int argc, char** argv) try {
  if (argc != 5) throw std::invalid_argument("usage: bench_sample MODEL DATA SEED FOLDER");
  const std::uint64_t seed = std::stoull(argv[3]);
  const auto model = mixwell::compile(mixwell::StanSource::read(argv[1]),
                                      mixwell::read_json_data(argv[2]), {.seed = seed});
  model->prepare_gradient();
  model->compilation().prepare_draws();
  // Some runs need these too, and they are compiled on first use.
  const std::vector<double> origin(model->dimension());
  std::vector<double> parameters(model->parameter_columns());
  model->workspace()->log_density(origin);
  model->constrain(origin, parameters);

  const double start = mixwell::bench::cpu_seconds();
  const mixwell::Fit fit = mixwell::sample(*model, {.threads = 1, .seed = seed, .output = argv[4]});
  const double seconds = mixwell::bench::cpu_seconds() - start;
  std::cout << R"({"gradients": )" << static_cast<long>(fit.figures.at("gradients"))
            << R"(, "seconds": )" << seconds << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
