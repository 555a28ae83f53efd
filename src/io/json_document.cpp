#include "io/json_document.hpp"

#include "io/json_error.hpp"

namespace mixwell::io {
namespace {

constexpr unsigned parse_flags = rapidjson::kParseNanAndInfFlag | rapidjson::kParseIterativeFlag |
                                 rapidjson::kParseNumbersAsStringsFlag;

}  // namespace

JsonDocument::JsonDocument(std::string_view text, const std::string& origin)
    : buffer_(base::as_utf8(std::string(text), origin)) {
  if (document_.ParseInsitu<parse_flags>(buffer_.data()).HasParseError()) {
    // Parsing has overwritten the buffer.
    refuse_json(base::as_utf8(std::string(text), origin), origin, document_);
  }
}

}  // namespace mixwell::io
