#pragma once

#include <string>
#include <string_view>

#include "mixwell/text.hpp"

namespace mixwell::base {

using mixwell::parse_number, mixwell::read_file, mixwell::take_until, mixwell::trim;

std::string_view without_byte_order_mark(std::string_view text);

// Unicode text in any encoding, without its byte-order mark. Throws InputError for a binary file.
std::string as_utf8(std::string text, const std::string& origin);

// "12:7", for the place that follows this text.
std::string line_and_column(std::string_view before);

}  // namespace mixwell::base
