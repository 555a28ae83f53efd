#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// How errors and advice name an option. The library knows only its identity, and the front end
// spells it as the message is made, so no text is ever rewritten.
namespace mixwell {

struct Mention {
  // In lower case, with underscores: "max_draws", "resume".
  std::string_view name;
  bool is_command = false;
  // For an option that holds something for each variable, the one that is meant.
  std::string_view variable{};
  // What to give it, if the message says. "..." is left for the reader to fill in.
  std::vector<std::string> values{};
};

// For the whole process, and before any other call. By default, messages speak of C++.
void set_spelling(std::function<std::string(const Mention&)> spelling);

// The values as Python and C++ write them, with commas between them and text in quotes.
std::string as_literals(const std::vector<std::string>& values);

// A run's notes are stored, and any front end may read them, so they are better without these.
namespace spell {

// On the command line, option("method", "smc") is --method smc.
std::string option(std::string_view name, std::string_view value = {});
// entry("levels", "g", {"a", "b"}) is --levels g=a,b.
std::string entry(std::string_view name, std::string_view variable,
                  std::vector<std::string> values = {});
// command("resume", "fit") is `mixwell resume fit`.
std::string command(std::string_view name, std::string_view path = {});

}  // namespace spell
}  // namespace mixwell
