#include <fmt/format.h>

#include <memory>

#include "apps/cli/command.hpp"
#include "mixwell/error.hpp"

// Each shell's script is written from the commands' own descriptions, so it cannot fall behind.
namespace mixwell::cli {
namespace {

bool is_positional(const Option& option) { return !option.name.starts_with('-'); }
bool is_flag(const Option& option) { return std::holds_alternative<bool*>(option.destination); }
bool repeats(const Option& option) {
  return std::holds_alternative<std::vector<std::string>*>(option.destination);
}

bool takes_path(const Option& option) {
  const auto holds = [&](const char* word) {
    return option.placeholder.find(word) != std::string::npos;
  };
  return option.choices.empty() && (is_positional(option) || holds("FILE") || holds("DIR"));
}

// With a backslash before each of the `special` characters.
std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (c == '\\' || special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

std::vector<Command> commands_with_help() {
  std::vector<Command> commands = all_commands();
  for (Command& command : commands) {
    command.options.push_back({"--help", static_cast<bool*>(nullptr), "Show options and examples"});
  }
  return commands;
}

// Sets `words`, or else leaves the shell to offer paths unless `paths` is cleared.
std::string bash_offer(const Option& option) {
  if (takes_path(option)) return "";
  return fmt::format("words='{}' paths= ", fmt::join(option.choices, " "));
}

std::string bash_cases(const Command& command) {
  std::string cases;
  std::string positional = "paths= ";
  std::vector<std::string> names;
  for (const Option& option : command.options) {
    if (is_positional(option)) {
      positional = bash_offer(option);
      continue;
    }
    names.push_back(option.name);
    if (is_flag(option)) continue;
    cases += fmt::format("    {}:{}:*) {};;\n", command.name, option.name, bash_offer(option));
  }
  return fmt::format("{0}    {1}:*:-*) words='{2}' paths= ;;\n    {1}:*) {3};;\n", cases,
                     command.name, fmt::join(names, " "), positional);
}

std::string bash_script(const std::vector<Command>& commands) {
  std::string cases, names;
  for (const Command& command : commands) {
    cases += bash_cases(command);
    names += command.name + ' ';
  }
  return fmt::format(R"sh(_mixwell() {{
  local command=${{COMP_WORDS[1]}} current=$2 previous=$3 words= paths=yes
  ((COMP_CWORD > 1)) || command=
  # Bash splits --option=value into three words.
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  case $command:$previous:$current in
    :*) words='{}--help --version' paths= ;;
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  [[ -z $paths ]] || compopt -o default 2>/dev/null
}}
complete -F _mixwell mixwell
)sh",
                     names, cases);
}

std::string zsh_quoted(std::string_view text) {
  std::string result = "'";
  for (const char c : text) result += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return result + '\'';
}

// As zsh's _arguments wants it.
std::string zsh_spec(const Option& option) {
  const char* repeat = repeats(option) ? "*" : "";
  const std::string action = takes_path(option) ? "_files"
                             : option.choices.empty()
                                 ? " "
                                 : fmt::format("({})", fmt::join(option.choices, " "));
  if (is_positional(option)) return fmt::format("{}:{}:{}", repeat, option.name, action);
  const std::string help = escaped(option.help, "[]");
  if (is_flag(option)) return fmt::format("{}[{}]", option.name, help);
  return fmt::format("{}{}=[{}]:{}:{}", repeat, option.name, help,
                     option.placeholder.empty() ? "VALUE" : escaped(option.placeholder, ":"),
                     action);
}

std::string zsh_script(const std::vector<Command>& commands) {
  std::string list, cases;
  for (const Command& command : commands) {
    list += fmt::format("    {}\n", zsh_quoted(command.name + ':' + command.summary));
    cases += fmt::format("    {}) _arguments", command.name);
    for (const Option& option : command.options) {
      cases += " \\\n      " + zsh_quoted(zsh_spec(option));
    }
    cases += " ;;\n";
  }
  return fmt::format(R"sh(#compdef mixwell
_mixwell() {{
  local -a known=(
{}  )
  if ((CURRENT == 2)); then
    _describe command known
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
# As a file on $fpath this is the body of _mixwell; otherwise it has been sourced.
if [[ $funcstack[1] == _mixwell ]]; then _mixwell "$@"; else compdef _mixwell mixwell; fi
)sh",
                     list, cases);
}

std::string fish_script(const std::vector<Command>& commands) {
  std::string script = "complete -c mixwell -f\n";
  for (const Command& command : commands) {
    script += fmt::format("complete -c mixwell -n __fish_use_subcommand -a {} -d '{}'\n",
                          command.name, escaped(command.summary, "'"));
    for (const Option& option : command.options) {
      script +=
          fmt::format("complete -c mixwell -n '__fish_seen_subcommand_from {}'", command.name);
      if (!is_positional(option)) {
        script += fmt::format(" -l {} -d '{}'", option.name.substr(2), escaped(option.help, "'"));
        if (!is_flag(option)) script += takes_path(option) ? " -r" : " -x";
      }
      if (takes_path(option)) script += " -F";
      if (!option.choices.empty())
        script += fmt::format(" -a '{}'", fmt::join(option.choices, " "));
      script += '\n';
    }
  }
  return script;
}

std::string script_for(std::string_view shell) {
  if (shell == "bash") return bash_script(commands_with_help());
  if (shell == "zsh") return zsh_script(commands_with_help());
  if (shell == "fish") return fish_script(commands_with_help());
  throw InputError(fmt::format("there is no completion for '{}'; choose bash, zsh or fish", shell));
}

}  // namespace

Command completion_command() {
  const auto shell = std::make_shared<std::string>();
  return {
      .name = "completion",
      .summary = "Print a script with which a shell completes commands and options",
      .examples = {"mixwell completion bash > ~/.local/share/bash-completion/completions/mixwell",
                   "mixwell completion fish > ~/.config/fish/completions/mixwell.fish"},
      .options = {{"SHELL", shell.get(), "bash, zsh or fish", "", true, {"bash", "zsh", "fish"}}},
      .run =
          [shell] {
            fmt::print("{}", script_for(*shell));
            return Exit::done;
          },
  };
}

}  // namespace mixwell::cli
