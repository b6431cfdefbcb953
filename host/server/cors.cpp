#include "server/cors.h"

#include <algorithm>

#include "base/fail.h"

namespace ferry::server {

void check_origin(std::string_view origin) {
  constexpr std::string_view kAlphabet = "abcdefghijklmnopqrstuvwxyz0123456789-._:[]";
  constexpr std::string_view kSeparator = "://";
  const auto is_plain = [&](std::string_view text) {
    return !text.empty() && text.find_first_not_of(kAlphabet) == std::string_view::npos;
  };
  const std::size_t at = origin.find(kSeparator);
  if (origin == "*" || (at != std::string_view::npos && is_plain(origin.substr(0, at)) &&
                        is_plain(origin.substr(at + kSeparator.size())))) {
    return;
  }
  fail(ErrorCode::invalid_argument,
       "\"{}\" is not an origin\nwrite it as https://example.com:8080, in lower case and with no "
       "path, or give * for any",
       origin);
}

bool Cors::allows(std::string_view origin) const {
  return !origin.empty() &&
         std::ranges::any_of(origins_, [&](const auto& it) { return it == "*" || it == origin; });
}

bool Cors::is_stranger(const HttpRequest& request) const {
  const std::string_view origin = request.header("origin");
  return !origin.empty() && !allows(origin);
}

bool Cors::is_preflight(const HttpRequest& request) const {
  return request.method == "OPTIONS" && allows(request.header("origin"));
}

void Cors::add_headers(const HttpRequest& request, HttpResponse& response) const {
  if (origins_.empty()) return;
  Headers& headers = response.headers;
  headers["vary"] = "origin";
  if (!allows(request.header("origin"))) return;
  headers["access-control-allow-origin"] = request.header("origin");
  headers["access-control-expose-headers"] = "inference-header-content-length, retry-after";
  const std::string_view wanted = request.header("access-control-request-headers");
  if (is_preflight(request) && !wanted.empty()) {
    headers["access-control-allow-headers"] = wanted;
    headers["access-control-max-age"] = "3600";
  }
}

}  // namespace ferry::server
