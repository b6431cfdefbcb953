#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "base/fail.h"
#include "base/text.h"

namespace ferry::inline base {

/// Parses `text` and calls `read` on it. A syntax error, a missing key or a wrong type is an Error.
template <class Read>
auto read_json(std::string_view text, Read read) {
  check_json_depth(text);
  try {
    return read(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception& error) {
    // "[json.exception.kind.number] cause; last read: any amount of the text"
    const std::string_view what = error.what();
    const std::string_view cause = what.substr(what.find(' ') + 1);
    fail(ErrorCode::invalid_data, "{}", cause.substr(0, cause.find("; last read")));
  }
}

}  // namespace ferry::inline base
