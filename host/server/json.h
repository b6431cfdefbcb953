#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ferry::server {

using Json = nlohmann::json;

/// In ASCII. Names and labels may hold any bytes: those that are not UTF-8 become U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(/*indent=*/-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace ferry::server
