#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "mixwell/sample.hpp"

// The fields of SampleOptions as data. Validation, a run's record, the command line and Python all
// follow this table, so a new option needs its field and an entry in inference/run/options.cpp.
namespace mixwell {

struct SampleOption {
  // An enumeration, with its words in order.
  struct Choice {
    std::vector<std::string_view> words;
    std::size_t (*get)(const SampleOptions&);
    void (*set)(SampleOptions&, std::size_t);
  };
  template <class... Types>
  using MemberOrChoice = std::variant<Types SampleOptions::*..., Choice>;
  using Field =
      MemberOrChoice<bool, std::size_t, double, std::optional<std::size_t>, std::optional<double>,
                     std::string, std::filesystem::path, std::vector<std::size_t>,
                     std::vector<std::string>, std::map<std::string, double>, std::vector<Data>,
                     std::vector<Adaptation>>;

  // What each of its numbers must satisfy; the wording follows "must".
  struct Range {
    std::function<bool(double)> holds{};
    std::string wording{};
  };

  enum class Role : std::uint8_t {
    identity,    // it fixes the draws, so a resumed run cannot change it
    goal,        // it says when to stop, and changing it extends a run
    recorded,    // it does neither, but a run's folder keeps it
    unrecorded,  // it holds for one call
  };

  // The keyword in Python; with dashes, the flag.
  std::string name;
  Field field;
  // Stands for the value in the help.
  std::string placeholder{};
  // For a bool, of the setting that is not the default. Without any, only C++ has the option.
  std::string help{};
  // What happens without it, unless the field's own value says so.
  std::string by_default{};
  Range range{};
  Role role = Role::identity;
  // In a run's record, where it must never change.
  std::string stored_name = name;

  // Calls `visitor` with the field, which it may change. A Choice comes as its word, in a string,
  // and an unknown one is an InputError.
  template <class Options>
  void visit(Options& options, const auto& visitor) const {
    std::visit(
        [&]<class Place>(const Place& place) {
          if constexpr (std::is_same_v<Place, Choice>) {
            std::string word(place.words.at(place.get(options)));
            visitor(word);
            if constexpr (!std::is_const_v<Options>) choose(options, word);
          } else {
            visitor(options.*place);
          }
        },
        field);
  }
  void choose(SampleOptions& options, std::string_view word) const;

  // The words that are worth offering; none unless it is a Choice.
  [[nodiscard]] std::vector<std::string> choices() const;
  // The help, then those words, then the default.
  [[nodiscard]] std::string description() const;
};

// In the order of the help.
std::span<const SampleOption> sample_options();

// Throws InputError for options that are out of range, or that exclude each other.
void validate(const SampleOptions& options);

// Call this before setting the options that a user has given. A count of draws displaces a recorded
// stopping rule, and the other way round; and an adaptation that is reused keeps its metric.
void make_way_for(const NameSet& given, SampleOptions& options);

}  // namespace mixwell
