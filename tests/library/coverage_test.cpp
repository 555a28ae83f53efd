#include <gtest/gtest.h>

#include <cctype>
#include <filesystem>
#include <set>
#include <sstream>
#include <string>

#include "base/text.hpp"

namespace mixwell::testing {
namespace {

const std::filesystem::path source_dir = MIXWELL_SOURCE_DIR;

// Every name that is followed by an opening parenthesis, in order, but for annotations.
std::vector<std::string> called_names(std::string_view text) {
  std::vector<std::string> names;
  std::string word;
  for (const unsigned char c : text) {
    if (std::isalnum(c) || c == '_' || c == '@') {
      word += static_cast<char>(c);
      continue;
    }
    if (c == '(' && !word.empty() && word != "tuple" && word[0] != '@') names.push_back(word);
    word.clear();
  }
  return names;
}

std::set<std::string> public_functions() {
  std::set<std::string> names;
  for (const auto& file :
       std::filesystem::directory_iterator(source_dir / "src/compiler/prelude")) {
    std::istringstream lines(base::read_file(file));
    for (std::string line; std::getline(lines, line);) {
      const bool is_public = line.find_first_of(" /}") != 0 && line.find("@private") == line.npos;
      const auto called = called_names(line);
      if (is_public && !called.empty()) names.insert(called.front());
    }
  }
  return names;
}

TEST(Coverage, EveryPublicFunctionIsCalledByATest) {
  std::set<std::string> untested = public_functions();
  ASSERT_GT(untested.size(), 500);
  for (const auto& file : std::filesystem::recursive_directory_iterator(source_dir / "tests")) {
    if (!file.is_regular_file()) continue;
    for (const std::string& name : called_names(base::read_file(file))) untested.erase(name);
  }
  std::string listed;
  for (const std::string& name : untested) listed += name + " ";
  EXPECT_EQ(listed, "");
}

}  // namespace
}  // namespace mixwell::testing
