#include <fmt/core.h>

#include <memory>

#include "apps/cli/inputs.hpp"

namespace mixwell::cli {
namespace {

Exit check(const ModelArguments& arguments) {
  StanSource source = StanSource::read(arguments.model);
  source.include_paths = arguments.include_paths;
  for (const std::string& warning : mixwell::check(source)) fmt::print(stderr, "{}\n", warning);
  fmt::print("{}: no errors\n", arguments.model);
  return Exit::done;
}

}  // namespace

Command check_command() {
  const auto arguments = std::make_shared<ModelArguments>();
  return {"check",
          "Check a Stan program's syntax and types, without data",
          {"mixwell check model.stan"},
          {arguments->model_option(), arguments->include_option()},
          [arguments] { return check(*arguments); }};
}

}  // namespace mixwell::cli
