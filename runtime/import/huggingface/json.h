#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "base/fail.h"

namespace ferry {

/// Parses `text` and calls `read` on it. A syntax error, a missing key or a wrong type is an Error.
template <class Read>
auto read_json(std::string_view text, Read read) {
  using Json = nlohmann::json;
  // The library copies and compares by recursion.
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
    constexpr int kMaxDepth = 64;
    if (depth > kMaxDepth) {
      fail(ErrorCode::limit_exceeded, "nests deeper than the limit of {}", kMaxDepth);
    }
    return true;
  };
  try {
    return read(Json::parse(text, limit_depth));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.kind.number] cause"
    fail(ErrorCode::invalid_data, "{}", message.substr(message.find(' ') + 1));
  }
}

}  // namespace ferry
