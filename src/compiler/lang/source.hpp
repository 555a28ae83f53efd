#pragma once

#include <map>
#include <string>

namespace mixwell::lang {

struct SourceFile {
  std::string name;
  std::string text;
  bool is_prelude = false;
};

// The text of each included file, by the path at which it was found.
using IncludedFiles = std::map<std::string, std::string>;

// Lines and columns count from 1. The program that holds a span keeps its file alive.
struct Span {
  const SourceFile* file = nullptr;
  int line = 0;
  int column = 0;
  int length = 0;
};

// "model.stan:12:7: " and the message, then the source line with a caret under the span.
std::string located(const Span& span, const std::string& message);

}  // namespace mixwell::lang
