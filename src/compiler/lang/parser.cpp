#include "compiler/lang/parser.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/lang/annotations.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "compiler/lang/type_rules.hpp"

namespace mixwell::lang {
namespace {

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"array", "auto", "break", "continue", "data", "else", "fatal_error", "for", "if", "in",
     "jacobian", "print", "profile", "reject", "return", "target", "tuple", "void", "while"});

// Stan keeps these from programs, but the grammar has no need to.
constexpr auto kReservedWords = std::to_array<std::string_view>(
    {"export",     "extern",      "false",      "functions",  "generated", "lower",  "model",
     "multiplier", "offset",      "parameters", "quantities", "repeat",    "static", "struct",
     "then",       "transformed", "true",       "typedef",    "until",     "upper",  "var"});

constexpr const char* kSectionOrder =
    "The blocks are, in order: functions, data, transformed data, parameters, transformed "
    "parameters, model, generated quantities.";

std::string token_in_words(const Token& token) {
  return token.kind == Token::Kind::End ? "the end of the file" : fmt::format("'{}'", token.text);
}

Span just_after(const Span& span) { return {span.file, span.line, span.column + span.length, 1}; }

}  // namespace

Parser::Nested::Nested(Parser& parser) : parser_(parser) {
  if (++parser_.depth_ > kMaxNesting) too_deep(parser_.peek().span);
}

Parser::Parser(std::vector<Token> tokens)
    : tokens_(std::move(tokens)), is_prelude_(tokens_.back().span.file->is_prelude) {}

const Token& Parser::peek(std::size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& Parser::previous() const { return tokens_[position_ == 0 ? 0 : position_ - 1]; }

bool Parser::at(std::string_view text, std::size_t ahead) const { return peek(ahead).text == text; }

Span Parser::since(const Span& start) const { return join(start, previous().span); }

bool is_reserved_word(std::string_view word) {
  return std::ranges::binary_search(kKeywords, word) || find_type_keyword(word) != nullptr ||
         std::ranges::binary_search(kReservedWords, word);
}

bool Parser::is_reserved(std::string_view word) const {
  return is_reserved_word(word) &&
         !(is_prelude_ && std::ranges::binary_search(kReservedWords, word));
}

const Token& Parser::advance() {
  const Token& token = peek();
  if (token.kind != Token::Kind::End) ++position_;
  return token;
}

bool Parser::accept(std::string_view text) {
  if (!at(text)) return false;
  advance();
  return true;
}

void Parser::expect(std::string_view text, std::string_view where) {
  if (accept(text)) return;
  // What was left out belongs at the end of its line, not at the start of the next.
  const Span& last = previous().span;
  const bool on_new_line = last.line != peek().span.line || last.file != peek().span.file;
  fail(on_new_line ? just_after(last) : peek().span,
       fmt::format("expected '{}' {}, but found {}", text, where, token_in_words(peek())));
}

bool Parser::closes(const Token& brace) {
  if (peek().kind == Token::Kind::End) fail(brace.span, "this '{' is never closed by a '}'");
  return accept("}");
}

void Parser::expected(std::string_view what, const std::string& hint) const {
  fail(peek().kind == Token::Kind::End ? just_after(previous().span) : peek().span,
       fmt::format("expected {}, but found {}", what, token_in_words(peek())), hint);
}

void Parser::too_deep(const Span& span) {
  fail(span, fmt::format("the program nests more than {} levels deep here", kMaxNesting),
       "Give parts of it their own variables or functions.");
}

ast::Name Parser::new_name(std::string_view what) {
  if (peek().kind != Token::Kind::Word) expected(what);
  const Token& token = advance();
  if (is_reserved(token.text)) {
    fail(token.span, fmt::format("expected {}, but '{}' is a reserved word", what, token.text));
  }
  if (token.text.ends_with("__")) {
    fail(token.span, "names that end in '__' are reserved for the sampler's own columns");
  }
  return {token.text, token.span};
}

ast::Program Parser::program() {
  ast::Program program;
  std::optional<ast::Section> last;
  while (peek().kind != Token::Kind::End) {
    const Span start = peek().span;
    const ast::Section next = section_name();
    if (next == last) {
      fail(since(start), fmt::format("there is already a {} block", name_of(next)));
    }
    if (last && next < *last) {
      fail(since(start),
           fmt::format("the {} block must come before the {} block", name_of(next), name_of(*last)),
           kSectionOrder);
    }
    section(next, program);
    last = next;
  }
  return program;
}

ast::Section Parser::section_name() {
  const bool two_words = peek(1).kind == Token::Kind::Word;
  const std::string name =
      fmt::format("{}{}{}", peek().text, two_words ? " " : "", two_words ? peek(1).text : "");
  for (std::size_t i = 0; i < ast::kSectionNames.size(); ++i) {
    const std::string_view candidate = ast::kSectionNames.at(i);
    if (candidate != name && !at(candidate)) continue;
    position_ += at(candidate) ? 1 : 2;
    return static_cast<ast::Section>(i);
  }
  const std::string hint = suggest(name, {ast::kSectionNames.begin(), ast::kSectionNames.end()});
  expected("the name of a block", hint.empty() ? kSectionOrder : hint);
}

void Parser::section(ast::Section section, ast::Program& program) {
  const Token& brace = peek();
  expect("{", fmt::format("to open the {} block", name_of(section)));
  std::vector<ast::Stmt>& body = program.sections.at(static_cast<std::size_t>(section));
  while (!closes(brace)) {
    if (section == ast::Section::Functions) {
      program.functions.push_back(function());
    } else if (section != ast::Section::Data && section != ast::Section::Parameters) {
      declaration_or_statement(body);
    } else if (at_declaration()) {
      declaration(body, false);
    } else if (!accept(";")) {
      const std::string hint = suggest(peek().text, type_keyword_names());
      expected("a type or '}'",
               hint.empty() ? fmt::format("The {} block holds only declarations.", name_of(section))
                            : hint);
    }
  }
}

ast::Function Parser::function(std::shared_ptr<Annotations> shared) {
  ast::Function function{.annotations = std::move(shared)};
  if (is_prelude_) annotations(function);
  if (!accept("void")) function.result = pattern();
  function.name = new_name("the name of a function");
  parameters(function);
  if (!accept(";")) function.body = block();
  return function;
}

void Parser::annotations(ast::Function& function) {
  while (accept("@")) {
    const Token& name = advance();
    std::string_view text;
    if (accept("(")) {
      text = advance().text;
      if (text.starts_with('"')) text = text.substr(1, text.size() - 2);
      expect(")", "after the annotation's argument");
    }
    if (name.text == "private") {
      function.is_private = true;
    } else if (name.text == "vectorised") {
      function.broadcasting = ast::Broadcasting::Vectorised;
    } else if (name.text == "elementwise" && (text.empty() || text == "algebra")) {
      function.broadcasting =
          text.empty() ? ast::Broadcasting::Elementwise : ast::Broadcasting::Algebra;
    } else if (!function.annotations->add(name.text, text)) {
      fail(since(name.span), "there is no such annotation");
    }
  }
  if (!accept("<")) return;
  do {
    const std::string_view name = new_name("a type variable").text;
    function.type_variables.push_back(
        {name, accept(":") ? alternatives() : std::vector<ast::Pattern>{{.name = "Any"}}});
    type_variables_.push_back(name);
  } while (accept(","));
  expect(">", "after the type variables");
}

void Parser::parameters(ast::Function& function) {
  expect("(", "after the name of the function");
  if (accept(")")) return;
  do {
    if (is_prelude_ && accept("...")) {
      function.rest = new_name("a name for the further arguments").text;
      break;
    }
    const bool is_data = accept("data");
    ast::Pattern type = pattern();
    type.is_data = is_data;
    function.parameters.push_back({std::move(type), new_name("the name of an argument")});
  } while (accept(","));
  expect(")", "after the arguments");
}

ast::TypeSet Parser::type_set() {
  expect("type", "before a set of types");
  ast::TypeSet set{new_name("the name of a set").text, {}};
  expect("=", "after the name of the set");
  set.members = alternatives();
  expect(";", "after the set");
  return set;
}

}  // namespace mixwell::lang
