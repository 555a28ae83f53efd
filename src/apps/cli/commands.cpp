#include "apps/cli/command.hpp"

namespace mixwell::cli {

// Each is defined in the file of its name.
Command sample_command();
Command fit_command();
Command resume_command();
Command distribution_command();
Command summary_command();
Command report_command();
Command plot_command();
Command optimize_command();
Command likelihood_command();
Command variational_command();
Command compare_command();
Command evidence_command();
Command predict_command();
Command effects_command();
Command generate_command();
Command check_command();
Command eval_command();
Command devices_command();
Command cmdstan_command();
Command bridgestan_command();
Command completion_command();

std::vector<Command> all_commands() {
  std::vector<Command> commands{
      sample_command(),     fit_command(),         resume_command(),   distribution_command(),
      summary_command(),    report_command(),      plot_command(),     optimize_command(),
      likelihood_command(), variational_command(), compare_command(),  evidence_command(),
      predict_command(),    effects_command(),     generate_command(), check_command(),
      eval_command(),       devices_command(),     cmdstan_command(),  bridgestan_command(),
      completion_command(),
  };
  for (Command& command : commands) {
    std::vector<Option>& options = command.options;
    for (auto option = options.begin(); option != options.end(); ++option) {
      const std::vector<Option> companions = std::move(option->companions);
      option = options.insert(option + 1, companions.begin(), companions.end()) - 1;
    }
  }
  return commands;
}

}  // namespace mixwell::cli
