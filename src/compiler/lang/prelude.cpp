#include "compiler/lang/prelude.hpp"

#include <algorithm>
#include <deque>
#include <memory>
#include <string>

#include "base/embedded_files.hpp"
#include "compiler/lang/annotations.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/lexer.hpp"
#include "compiler/lang/parser.hpp"
#include "mixwell/error.hpp"

namespace mixwell::lang {
namespace {

struct Entry {
  std::string_view name;
  Excerpt excerpt;
  std::size_t order = 0;
};

// Where each declaration is, sorted by name.
struct Catalogue {
  std::deque<SourceFile> files;
  std::vector<Entry> functions;
  std::vector<Entry> sets;
};

std::string_view last_word(std::string_view text) {
  constexpr std::string_view kBlank = " \n";
  text = text.substr(0, text.find_last_not_of(kBlank) + 1);
  return text.substr(text.find_last_of(kBlank) + 1);
}

// The position of the last character of the comment or string at `i`, or else `i`.
std::size_t skip_quoted(std::string_view text, std::size_t i) {
  std::size_t end = i;
  if (text[i] == '"') end = text.find('"', i + 1);
  if (text.substr(i, 2) == "//") end = text.find('\n', i);
  if (text.substr(i, 2) == "/*") end = text.find("*/", i);
  return std::min(end, text.size());
}

// Matches brackets and makes no tokens, since most declarations are never used. A function's name
// comes before its last outermost '(', and a set's before its '='.
void add_declarations(const SourceFile& file, Catalogue& catalogue) {
  const std::string_view text = file.text;
  Entry entry{"", {&file, text}};
  bool is_set = false;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == ' ' || (c >= 'A' && c <= 'z')) continue;  // most of the text
    if (c == '/' || c == '"') i = skip_quoted(text, i);
    if (depth == 0 && !is_set && (c == '(' || c == '=')) {
      entry.name = last_word(text.substr(0, i));
      is_set = c == '=';
    }
    depth += static_cast<int>(c == '(' || c == '{') - static_cast<int>(c == ')' || c == '}');
    if (depth != 0 || (c != ';' && c != '}')) continue;
    const std::string_view source = text.substr(start, i + 1 - start);
    entry.excerpt.text = source;
    entry.order = catalogue.functions.size();
    (is_set ? catalogue.sets : catalogue.functions).push_back(entry);
    entry.excerpt.line += static_cast<int>(std::ranges::count(source, '\n'));
    entry.excerpt.column = static_cast<int>(i + 1 - text.rfind('\n', i));
    is_set = false;
    start = i + 1;
  }
  if (depth != 0) fail({&file, entry.excerpt.line, 1, 1}, "brackets do not match after this line");
}

Catalogue make_catalogue() {
  Catalogue result;
  for (const auto& [name, text] : base::prelude_files()) {
    result.files.push_back({std::string(name), std::string(text), true});
    add_declarations(result.files.back(), result);
  }
  std::ranges::sort(result.functions, {},
                    [](const Entry& entry) { return std::pair(entry.name, entry.order); });
  std::ranges::sort(result.sets, {}, &Entry::name);
  return result;
}

const Catalogue& catalogue() {
  static const Catalogue instance = make_catalogue();
  return instance;
}

}  // namespace

const std::vector<ast::Function>& Prelude::functions(std::string_view name) {
  static const std::vector<ast::Function> none;
  if (const auto found = functions_.find(name); found != functions_.end()) return found->second;
  const auto entries = std::ranges::equal_range(catalogue().functions, name, {}, &Entry::name);
  if (entries.empty()) return none;
  std::vector<ast::Function> parsed;
  const auto annotations = std::make_shared<Annotations>();
  for (const Entry& entry : entries) {
    parsed.push_back(Parser(tokenise(entry.excerpt)).function(annotations));
  }
  return functions_[entries.front().name] = std::move(parsed);
}

const std::vector<ast::Pattern>& Prelude::members(std::string_view set) {
  if (const auto found = sets_.find(set); found != sets_.end()) return found->second;
  const auto entries = std::ranges::equal_range(catalogue().sets, set, {}, &Entry::name);
  if (entries.size() != 1) {
    throw InputError("the prelude defines the type '" + std::string(set) + "' " +
                     counted(entries.size(), "time", "times"));
  }
  ast::TypeSet parsed = Parser(tokenise(entries.front().excerpt)).type_set();
  return sets_[parsed.name] = std::move(parsed.members);
}

std::vector<std::string_view> Prelude::names() {
  std::vector<std::string_view> result;
  for (const Entry& entry : catalogue().functions) {
    if (result.empty() || result.back() != entry.name) result.push_back(entry.name);
  }
  return result;
}

}  // namespace mixwell::lang
