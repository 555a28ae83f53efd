#include "apps/cmdstan/cmdstan.hpp"

#include <fmt/core.h>

#include <memory>

#include "apps/cli/command.hpp"

namespace mixwell::cli {

Command cmdstan_command() {
  const auto folder = std::make_shared<std::string>();
  return {"cmdstan",
          "Write a folder that stands in for CmdStan, for cmdstanpy, cmdstanr and brms",
          {"mixwell cmdstan ~/mixwell-cmdstan"},
          {{"DIR", folder.get(), "A new folder, or one that this command wrote", "", true}},
          [folder] {
            cmdstan::write_folder(*folder);
            fmt::print("Set the environment variable CMDSTAN to {}\n",
                       std::filesystem::canonical(*folder).string());
            return Exit::done;
          }};
}

}  // namespace mixwell::cli
