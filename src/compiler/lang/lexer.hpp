#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/lang/source.hpp"

namespace mixwell::lang {

struct Token {
  enum class Kind : std::uint8_t { Word, Int, Real, Imaginary, String, Symbol, Include, End };
  Kind kind;
  std::string_view text;  // a string keeps its quotes; an #include is only the name of its file
  Span span;
};

// Part of a file's text, and where it starts.
struct Excerpt {
  const SourceFile* file;
  std::string_view text;
  int line = 1;
  int column = 1;
};

// The last token is an End.
std::vector<Token> tokenise(const Excerpt& excerpt);

// Adds the program to `files`, and gives its tokens with those of included files in place. These
// are looked for beside the file that names them, beside the program, then in `include_paths`:
// among the `carried` files if there are any, and otherwise on disk.
std::vector<Token> tokenise_program(const std::string& name, const std::string& text,
                                    const std::vector<std::string>& include_paths,
                                    const IncludedFiles& carried, std::deque<SourceFile>& files);

}  // namespace mixwell::lang
