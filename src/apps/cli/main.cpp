#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>
#include <new>

#include "apps/cli/command.hpp"
#include "apps/cmdstan/cmdstan.hpp"
#include "mixwell/error.hpp"
#include "mixwell/spelling.hpp"
#include "mixwell/text.hpp"

namespace mixwell::cli {
namespace {

void assign(const Option&, const std::string& text, std::string& value) { value = text; }
void assign(const Option&, const std::string&, bool& value) { value = true; }
void assign(const Option&, const std::string& text, std::vector<std::string>& values) {
  values.push_back(text);
}

template <class Number>
void assign(const Option& option, const std::string& text, Number& value) {
  value = number_for<Number>(option.name, text);
}

template <class Number>
void assign(const Option& option, const std::string& text, std::optional<Number>& value) {
  assign(option, text, value.emplace());
}

constexpr std::size_t names_width = 26;

std::string wrapped(std::string_view help) {
  return fmt::to_string(fmt::join(wrap(help, 98 - names_width), "\n"));
}

void declare(CLI::App& app, const Option& option) {
  const auto store = [&option](const CLI::results_t& texts) {
    for (const std::string& text : texts) {
      std::visit([&](auto* value) { assign(option, text, *value); }, option.destination);
    }
    return true;
  };
  if (std::holds_alternative<bool*>(option.destination)) {
    app.add_flag_callback(option.name, [store] { store({""}); }, wrapped(option.help));
    return;
  }
  CLI::Option* added = app.add_option(option.name, CLI::callback_t(store), wrapped(option.help));
  added->type_name(option.placeholder)->required(option.required);
  if (std::holds_alternative<std::vector<std::string>*>(option.destination)) {
    added->take_all();
    if (added->get_positional() || option.takes_several) added->expected(-1)->allow_extra_args();
  }
}

// Names the first word that is neither a command nor one of its options, and the nearest that is.
std::string explain_extra(const CLI::App& app, const std::vector<Command>& commands) {
  const std::string word = app.remaining(true).front();
  std::string kind = word.starts_with('-') ? "option" : "command";
  std::string name = "mixwell";
  std::vector<std::string_view> known;
  for (const Command& command : commands) {
    if (app.get_subcommands().empty()) known.push_back(command.name);
    if (!app.got_subcommand(command.name)) continue;
    name += ' ' + command.name;
    if (kind == "command") kind = "place for";
    for (const Option& option : command.options) known.push_back(option.name);
  }
  const std::string hint = suggest(word.substr(0, word.find('=')), known);
  return fmt::format("{0} has no {1} '{2}'. {3}", name, kind, word,
                     hint.empty() ? fmt::format("See `{} --help`.", name) : hint);
}

Exit run(int argc, char** argv) {
  CLI::App app("Draws from a Stan program or a formula, and says whether to trust them.",
               "mixwell");
  app.set_version_flag("--version", "mixwell " MIXWELL_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(names_width);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.footer(
      "Examples:\n"
      "  mixwell sample model.stan data.csv --output fit\n"
      "  mixwell report fit\n"
      "  mixwell sample --density 'exp(-x^4)'\n"
      "  mixwell sample --help");
  const std::vector<Command> commands = all_commands();
  for (const Command& command : commands) {
    CLI::App* subcommand = app.add_subcommand(command.name, wrapped(command.summary));
    subcommand->group("Commands");
    // Declaring every command's options would take a tenth of a small run.
    if (std::find(argv + 1, argv + argc, command.name) == argv + argc) continue;
    subcommand->footer(fmt::format("Examples:\n  {}", fmt::join(command.examples, "\n  ")));
    for (const Option& option : command.options) declare(*subcommand, option);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ExtrasError&) {
    throw InputError(explain_extra(app, commands));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::bad_input;
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return command.run();
  }
  std::fputs(app.help().c_str(), stderr);
  return Exit::bad_input;
}

std::string as_flag(const Mention& mention) {
  static const std::map<std::string_view, std::string_view> renamed{
      {"decimal_mark", "--decimal"},
      {"models", "--model"},
      {"max_rows", "`mixwell summary --all`"},
      {"path", "--output"}};
  auto [name, is_command, variable, values] = mention;
  if (is_command) return fmt::format("`mixwell {}{}`", name, values.empty() ? "" : ' ' + values[0]);
  std::string text = renamed.contains(name) ? std::string(renamed.at(name)) : flag_for(name);
  if (name == "decimal_mark" && !values.empty()) values[0] = values[0] == "." ? "point" : "comma";
  if (!variable.empty()) text += fmt::format(" {}", variable);
  if (values.empty()) return text;
  return fmt::format("{}{}{}", text, variable.empty() ? ' ' : '=', fmt::join(values, ","));
}

int complain(const char* message, Exit status) {
  std::fprintf(stderr, "%s\n", message);
  return static_cast<int>(status);
}

}  // namespace
}  // namespace mixwell::cli

int main(int argc, char** argv) {
  using mixwell::cli::as_flag;
  using mixwell::cli::complain;
  using mixwell::cli::Exit;
  // A limit on file size is then an error with a message, as a full disk is.
  std::signal(SIGXFSZ, SIG_IGN);
  // These arguments have CmdStan's grammar.
  if (argc > 1 && argv[1] == mixwell::cmdstan::tool_command) {
    mixwell::set_spelling([](const mixwell::Mention& mention) {
      return mixwell::cmdstan::argument_for(mention.name).value_or(as_flag(mention));
    });
    return mixwell::cmdstan::run_tool({argv + 2, argv + argc});
  }
  mixwell::set_spelling(as_flag);
  try {
    const Exit status = mixwell::cli::run(argc, argv);
    if (std::fflush(stdout) != 0) return complain("the output could not be written", Exit::failed);
    return static_cast<int>(status);
  } catch (const mixwell::InputError& error) {
    return complain(error.what(), Exit::bad_input);
  } catch (const std::bad_alloc&) {
    return complain("there is not enough memory for this run", Exit::failed);
  } catch (const std::exception& error) {
    return complain(error.what(), Exit::failed);
  }
}
