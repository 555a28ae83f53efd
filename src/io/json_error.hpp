#pragma once

#include <fmt/core.h>
#include <rapidjson/error/en.h>

#include "base/text.hpp"
#include "mixwell/error.hpp"

namespace mixwell::io {

[[noreturn]] inline void refuse_json(std::string_view text, const std::string& origin,
                                     const rapidjson::ParseResult& result) {
  throw InputError(fmt::format("{}:{}: this is not valid JSON: {}", origin,
                               base::line_and_column(text.substr(0, result.Offset())),
                               rapidjson::GetParseError_En(result.Code())));
}

}  // namespace mixwell::io
