#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/lexer.hpp"
#include "mixwell/error.hpp"
#include "mixwell/program.hpp"

namespace mixwell::lang {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxIncludeDepth = 64;
constexpr std::size_t kMaxFiles = 10'000;
constexpr std::size_t kMaxBytes = 10'000'000;

// Without a byte-order mark, and with every line ended by a line feed.
std::string normalised(const std::string& name, std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw InputError(name + ": the file is in UTF-16. Save it as UTF-8.");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string result;
  result.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i, 2) != "\r\n") result += text[i] == '\r' ? '\n' : text[i];
  }
  return result;
}

class Includer {
 public:
  Includer(std::vector<fs::path> folders, const IncludedFiles& carried,
           std::deque<SourceFile>& files)
      : folders_(std::move(folders)), carried_(carried), files_(files) {}

  // Appends the file's tokens, and gives its End.
  Token expand(const std::string& name, const std::string& text, std::vector<Token>& output) {
    bytes_ += text.size();
    if (bytes_ > kMaxBytes) {
      throw InputError(
          fmt::format("{}: a program may have {} MB of text, with its includes. Give long lists of "
                      "numbers as data.",
                      name, kMaxBytes / 1'000'000));
    }
    const SourceFile& file = files_.emplace_back(SourceFile{name, normalised(name, text)});
    const std::vector<Token> tokens = tokenise({&file, file.text});
    open_.emplace_back(name);
    for (const Token& token : tokens) {
      if (token.kind == Token::Kind::Include) {
        const fs::path path = find(token);
        expand(path.string(), read(path, token.span), output);
      } else if (token.kind != Token::Kind::End) {
        output.push_back(token);
      }
    }
    open_.pop_back();
    return tokens.back();
  }

 private:
  [[nodiscard]] fs::path find(const Token& token) const {
    std::vector<fs::path> folders = folders_;
    auto place = std::ranges::find(folders, beside_the_program);
    place = folders.insert(place == folders.end() ? folders.begin() : folders.erase(place),
                           open_.front().parent_path());
    if (open_.back().parent_path() != *place) folders.insert(place, open_.back().parent_path());
    std::string tried;
    for (const fs::path& folder : folders) {
      // Programs written for RStan start the name with a slash, yet mean it to be relative.
      for (const fs::path& path :
           {folder / fs::path(token.text).relative_path(), folder / token.text}) {
        std::error_code error;
        if (carried_.empty() ? fs::is_regular_file(path, error) : carried_.contains(path))
          return path;
      }
      tried +=
          fmt::format("{}'{}'", tried.empty() ? "" : ", ", folder.empty() ? "." : folder.string());
    }
    fail(token.span, fmt::format("cannot find the included file '{}'", token.text),
         fmt::format("Looked in {}.", tried));
  }

  [[nodiscard]] std::string read(const fs::path& path, const Span& span) const {
    const auto is_same = [&](const fs::path& other) {
      std::error_code error;
      return fs::equivalent(path, other, error);
    };
    if (std::ranges::any_of(open_, is_same)) {
      fail(span, fmt::format("'{}' includes itself", path.string()));
    }
    if (open_.size() > kMaxIncludeDepth || files_.size() > kMaxFiles) {
      fail(span, fmt::format("includes may go {} deep, and number {} in all", kMaxIncludeDepth,
                             kMaxFiles));
    }
    if (!carried_.empty()) return carried_.at(path);
    const std::ifstream stream(path, std::ios::binary);
    if (!stream) fail(span, fmt::format("cannot read '{}'", path.string()));
    std::ostringstream text;
    text << stream.rdbuf();
    return text.str();
  }

  std::vector<fs::path> folders_;
  const IncludedFiles& carried_;
  std::vector<fs::path> open_;
  std::size_t bytes_ = 0;
  std::deque<SourceFile>& files_;
};

}  // namespace

std::vector<Token> tokenise_program(const std::string& name, const std::string& text,
                                    const std::vector<std::string>& include_paths,
                                    const IncludedFiles& carried, std::deque<SourceFile>& files) {
  std::vector<Token> tokens;
  const Token end = Includer({include_paths.begin(), include_paths.end()}, carried, files)
                        .expand(name, text, tokens);
  tokens.push_back(end);
  return tokens;
}

}  // namespace mixwell::lang
