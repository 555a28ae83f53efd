#include "compiler/lang/lexer.hpp"

#include <algorithm>
#include <array>

#include "compiler/lang/diagnostics.hpp"

namespace mixwell::lang {
namespace {

using TokenKind = Token::Kind;

constexpr auto kLongSymbols =
    std::to_array<std::string_view>({"%/%", ".*=", "./=", "...", ".*", "./", ".^",
                                     "+=", "-=", "*=", "/=", "==", "!=", "<=", ">=", "&&", "||"});
constexpr std::string_view kShortSymbols = "{}()[]<>,;|?:!-+^'*/%\\=~@";
constexpr std::string_view kInclude = "#include";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

class Lexer {
 public:
  explicit Lexer(const Excerpt& excerpt) : rest_(excerpt) {}

  Token next() {
    skip_blanks();
    if (rest_.text.empty()) return take(TokenKind::End, 0);
    if (is_letter(at(0))) return word();
    if (is_digit(at(0)) || (at(0) == '.' && is_digit(at(1)))) return number();
    if (at(0) == '"') return take(TokenKind::String, quoted_length('"'));
    if (rest_.text.starts_with(kInclude)) return include();
    return symbol();
  }

 private:
  [[nodiscard]] char at(std::size_t i) const {
    return i < rest_.text.size() ? rest_.text[i] : '\0';
  }

  [[nodiscard]] Span span(std::size_t length) const {
    return {rest_.file, rest_.line, rest_.column, static_cast<int>(length)};
  }

  void skip(std::size_t length) {
    for (const char c : rest_.text.substr(0, length)) {
      rest_.line += c == '\n' ? 1 : 0;
      rest_.column = c == '\n' ? 1 : rest_.column + 1;
    }
    rest_.text.remove_prefix(std::min(length, rest_.text.size()));
  }

  Token take(TokenKind kind, std::size_t length) {
    const Token token{kind, rest_.text.substr(0, length), span(length)};
    skip(length);
    return token;
  }

  void skip_blanks() {
    for (;;) {
      if (is_space(at(0))) {
        skip(1);
      } else if (rest_.text.starts_with("//")) {
        skip(rest_.text.find('\n'));
      } else if (rest_.text.starts_with("/*")) {
        const std::size_t end = rest_.text.find("*/", 2);
        if (end == std::string_view::npos) fail(span(2), "this comment is never closed by '*/'");
        skip(end + 2);
      } else {
        return;
      }
    }
  }

  Token word() {
    std::size_t end = 1;
    while (is_letter(at(end)) || is_digit(at(end)) || at(end) == '_') ++end;
    return take(TokenKind::Word, end);
  }

  [[nodiscard]] std::size_t after_digits(std::size_t i) const {
    if (!is_digit(at(i))) return i;
    while (is_digit(at(i)) || (at(i) == '_' && is_digit(at(i + 1)))) ++i;
    return i;
  }

  Token number() {
    const std::size_t whole = after_digits(0);
    std::size_t end = at(whole) == '.' ? after_digits(whole + 1) : whole;
    if (at(end) == 'e' || at(end) == 'E') {
      const std::size_t exponent = end + (at(end + 1) == '+' || at(end + 1) == '-' ? 2 : 1);
      if (is_digit(at(exponent))) end = after_digits(exponent);
    }
    if (at(end) == 'i') return take(TokenKind::Imaginary, end + 1);
    return take(end == whole ? TokenKind::Int : TokenKind::Real, end);
  }

  [[nodiscard]] std::size_t quoted_length(char closer) const {
    const std::size_t end = rest_.text.find_first_of(std::string{closer, '\n'}, 1);
    if (at(end) != closer) fail(span(1), "this string is not closed on its line");
    return end + 1;
  }

  Token include() {
    const Span directive = take(TokenKind::Include, kInclude.size()).span;
    while (is_space(at(0))) skip(1);
    if (at(0) == '"' || at(0) == '<') {
      Token token = take(TokenKind::Include, quoted_length(at(0) == '"' ? '"' : '>'));
      token.text = token.text.substr(1, token.text.size() - 2);
      return token;
    }
    std::size_t end = 0;
    while (at(end) != '\0' && !is_space(at(end))) ++end;
    if (end == 0) fail(directive, "expected the name of a file after #include");
    return take(TokenKind::Include, end);
  }

  Token symbol() {
    for (const std::string_view symbol : kLongSymbols) {
      if (at(0) == symbol[0] && rest_.text.starts_with(symbol)) {
        return take(TokenKind::Symbol, symbol.size());
      }
    }
    if (kShortSymbols.find(at(0)) != std::string_view::npos) return take(TokenKind::Symbol, 1);
    refuse_character();
  }

  [[noreturn]] void refuse_character() const {
    if (at(0) == '#') fail(span(1), "comments no longer start with '#'", rewritten(span(1), "//"));
    if (at(0) == '_') fail(span(1), "a name must start with a letter");
    if (at(0) == '&') fail(span(1), "'&' is not an operator", rewritten(span(1), "&&"));
    if (at(0) == '.') fail(span(1), "unexpected '.'", "Names hold only letters, digits and '_'.");
    if (at(0) > ' ' && at(0) <= '~') fail(span(1), std::string("unexpected '") + at(0) + "'");
    fail(span(1), "this character may appear only in a comment or a string",
         "Code is plain ASCII. Pasted text can bring curly quotes, long dashes and odd spaces.");
  }

  Excerpt rest_;
};

}  // namespace

std::vector<Token> tokenise(const Excerpt& excerpt) {
  Lexer lexer(excerpt);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != TokenKind::End) tokens.push_back(lexer.next());
  return tokens;
}

}  // namespace mixwell::lang
