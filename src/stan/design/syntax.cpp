#include "stan/design/syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/printable.hpp"
#include "compiler/lang/diagnostics.hpp"
#include "mixwell/error.hpp"
#include "mixwell/text.hpp"
#include "stan/tables/cells.hpp"

namespace mixwell::design {
namespace {

// Everything that walks a formula is recursive, so these bound the stack.
constexpr std::size_t most_nesting = 50;
constexpr std::size_t most_operators = 1200;
constexpr std::size_t most_bytes = 100'000;

struct OperatorSyntax {
  std::string_view sign;
  int binding;
};

// A longer sign comes before its own beginning.
constexpr auto infixes = std::to_array<OperatorSyntax>({{"~", 1},
                                                        {"||", 2},
                                                        {"|", 2},
                                                        {"&", 3},
                                                        {"==", 5},
                                                        {"!=", 5},
                                                        {"<=", 5},
                                                        {">=", 5},
                                                        {"<", 5},
                                                        {">", 5},
                                                        {"+", 6},
                                                        {"-", 6},
                                                        {"*", 7},
                                                        {"/", 7},
                                                        {"%in%", 8},
                                                        {":", 9},
                                                        {"^", 11}});
constexpr auto prefixes = std::to_array<OperatorSyntax>({{"~", 1}, {"!", 4}, {"-", 10}, {"+", 10}});

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Any byte beyond ASCII is part of a letter in some script.
bool is_in_name(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' || c == '_' ||
         static_cast<unsigned char>(c) > 0x7f;
}

class Parser {
 public:
  explicit Parser(const lang::SourceFile& source) : source_(source), text_(source.text) {}

  std::vector<Node> statements() {
    std::vector<Node> found;
    while (skip_spaces(), at_ < text_.size()) {
      if (accept(";")) continue;
      found.push_back(expression(0));
      if (at_ < text_.size() && !accept(";")) {
        expected("an operator such as +",
                 "A name with spaces or signs goes in backticks, as in `body mass`, and a second "
                 "formula follows a semicolon.");
      }
    }
    if (found.empty()) throw InputError(source_.name + " is empty");
    return found;
  }

 private:
  [[nodiscard]] lang::Span span(std::size_t start, std::size_t end) const {
    while (end > start + 1 && text_[end - 1] == ' ') --end;
    return {&source_, 1, static_cast<int>(start + 1), std::max(1, static_cast<int>(end - start))};
  }

  [[noreturn]] void expected(std::string_view what, const std::string& hint = "") const {
    lang::fail(span(at_, at_), fmt::format("expected {}", what), hint);
  }

  void skip_spaces() {
    while (at_ < text_.size() && text_[at_] == ' ') ++at_;
  }

  bool accept(std::string_view sign) {
    skip_spaces();
    if (!text_.substr(at_).starts_with(sign)) return false;
    at_ += sign.size();
    return true;
  }

  const OperatorSyntax* next_of(const auto& operators) {
    skip_spaces();
    const auto found = std::ranges::find_if(operators, [&](const OperatorSyntax& each) {
      return text_.substr(at_).starts_with(each.sign);
    });
    return found == operators.end() ? nullptr : &*found;
  }

  Node operation(const OperatorSyntax& sign, std::size_t start, std::vector<Node> operands) {
    if (++operators_ > most_operators)
      lang::fail(span(at_, at_), fmt::format("there are over {} operators", most_operators));
    at_ += sign.sign.size();
    // Only ^ groups from the right.
    operands.push_back(expression(sign.sign == "^" ? sign.binding - 1 : sign.binding));
    return {.kind = Node::Kind::operation,
            .text = std::string(sign.sign),
            .operands = std::move(operands),
            .span = span(start, at_)};
  }

  // Takes the operators that bind more tightly than `floor`.
  Node expression(int floor) {
    if (++depth_ > most_nesting)
      lang::fail(span(at_, at_), fmt::format("this is nested over {} deep", most_nesting));
    const OperatorSyntax* prefix = next_of(prefixes);
    const std::size_t start = at_;
    Node left = prefix != nullptr ? operation(*prefix, start, {}) : primary();
    for (const OperatorSyntax* infix = next_of(infixes); infix != nullptr && infix->binding > floor;
         infix = next_of(infixes)) {
      std::vector<Node> operands;
      operands.push_back(std::move(left));
      left = operation(*infix, start, std::move(operands));
    }
    --depth_;
    return left;
  }

  Node primary() {
    const std::size_t start = at_;
    const char first = at_ < text_.size() ? text_[at_] : ' ';
    Node node{Node::Kind::brackets};
    if (accept("(")) {
      node.operands.push_back(expression(0));
      if (!accept(")")) expected("a closing bracket");
    } else if (first == '`' || first == '"' || first == '\'') {
      node = {first == '`' ? Node::Kind::name : Node::Kind::text, quoted(first)};
    } else if (is_in_name(first)) {
      node = word();
    } else {
      expected("a column's name, a number or a bracket");
    }
    node.span = span(start, at_);
    return node;
  }

  // As in R, a backslash takes the next character as it is.
  std::string quoted(char mark) {
    const std::size_t start = at_++;
    std::string text;
    for (; at_ < text_.size() && text_[at_] != mark; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < text_.size()) ++at_;
      text += text_[at_];
    }
    if (at_ == text_.size()) lang::fail(span(start, start), "this quotation is never closed");
    ++at_;
    return tables::tidied(text);
  }

  Node word() {
    const std::size_t start = at_;
    const bool is_number = is_digit(text_[at_]) || (text_[at_] == '.' && at_ + 1 < text_.size() &&
                                                    is_digit(text_[at_ + 1]));
    const auto is_exponent_sign = [&] {
      return is_number && (text_[at_] == '-' || text_[at_] == '+') && (text_[at_ - 1] | ' ') == 'e';
    };
    while (at_ < text_.size() && (is_in_name(text_[at_]) || is_exponent_sign())) ++at_;
    const std::string text = tables::tidied(text_.substr(start, at_ - start));
    if (text == "TRUE" || text == "FALSE")
      return {Node::Kind::number, text, text == "TRUE" ? 1.0 : 0.0};
    if (!is_number) return accept("(") ? call(text) : Node{Node::Kind::name, text};
    const std::optional<double> number = parse_number<double>(text);
    if (!number || !std::isfinite(*number)) {
      lang::fail(span(start, at_), "this is not a number",
                 "A name that begins with a digit goes in backticks.");
    }
    return {Node::Kind::number, text, *number};
  }

  Node call(const std::string& function) {
    Node node{Node::Kind::call, function};
    while (!accept(")")) {
      if (!node.operands.empty() && !accept(",")) expected("a comma or a closing bracket");
      Node argument = expression(0);
      if (argument.kind == Node::Kind::name && accept("=")) {
        const std::string keyword = argument.text;
        argument = expression(0);
        argument.keyword = keyword;
      }
      node.operands.push_back(std::move(argument));
    }
    return node;
  }

  const lang::SourceFile& source_;
  std::string_view text_;
  std::size_t at_ = 0, depth_ = 0, operators_ = 0;
};

}  // namespace

Syntax parse(std::string_view text, std::string origin) {
  if (text.size() > most_bytes)
    throw InputError(fmt::format("{} is longer than {} bytes", origin, most_bytes));
  if (!tables::is_utf8(text)) throw InputError(origin + " is not UTF-8 text");
  Syntax syntax{std::make_unique<lang::SourceFile>(lang::SourceFile{std::move(origin), ""}), {}};
  syntax.source->text = tables::tidied(text);
  syntax.statements = Parser(*syntax.source).statements();
  return syntax;
}

std::string spelled(const Node& node) {
  Texts parts;
  for (const Node& operand : node.operands)
    parts.push_back((operand.keyword.empty() ? "" : operand.keyword + " = ") + spelled(operand));
  switch (node.kind) {
    case Node::Kind::text:
      return '"' + node.text + '"';
    case Node::Kind::call:
    case Node::Kind::brackets:
      return fmt::format("{}({})", node.text, fmt::join(parts, ", "));
    case Node::Kind::operation: {
      const char* space = node.text == ":" || node.text == "^" ? "" : " ";
      if (parts.size() == 1) return node.text + parts[0];
      return std::move(parts[0]) + space + node.text + space + parts[1];
    }
    default:
      return node.text;
  }
}

std::vector<const Node*> arguments_of(const Node& call,
                                      std::initializer_list<std::string_view> keywords,
                                      std::size_t required) {
  const std::string form = fmt::format("It takes {}({}).", call.text, fmt::join(keywords, ", "));
  std::vector<const Node*> found(keywords.size());
  for (const bool is_by_keyword : {true, false}) {
    for (const Node& argument : call.operands) {
      if (argument.keyword.empty() == is_by_keyword) continue;
      const auto place = static_cast<std::size_t>(
          is_by_keyword ? std::ranges::find(keywords, argument.keyword) - keywords.begin()
                        : std::ranges::find(found, nullptr) - found.begin());
      if (place == found.size() || found[place] != nullptr)
        fail(argument, call.text + " does not take this argument", form);
      found[place] = &argument;
    }
  }
  for (std::size_t k = 0; k < required; ++k) {
    if (found[k] == nullptr) fail(call, fmt::format("this lacks {}", keywords.begin()[k]), form);
  }
  return found;
}

void fail(const Node& node, const std::string& problem, const std::string& hint) {
  lang::fail(node.span, base::printable(problem), base::printable(hint));
}

}  // namespace mixwell::design
