#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>

namespace ferry::hub {

struct HttpRequest {
  std::string url;
  std::string token;         // Never sent to another host.
  long timeout_seconds = 0;  // To connect, and for any stall.
  std::uint64_t from = 0;    // The first byte wanted. A server may send all instead.
};

struct HttpResponse {
  long status = 0;
  std::map<std::string, std::string> headers;  // Names in lower case.
  std::string redirect;                        // Where a redirect that was not followed leads.
  std::string failure;                         // Why the exchange did not finish, if it did not.
  std::string complaint;                       // The start of an error's body.
  std::int64_t retry_after = 0;                // Seconds, whichever way the header gives the time.

  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

using BodySink = std::function<void(const HttpResponse&, std::span<const std::uint8_t>)>;

// Both honour libcurl's proxy variables, and $CURL_CA_BUNDLE and its like.

/// Follows no redirect.
HttpResponse http_head(const HttpRequest& request);

/// Follows redirects, and hands over the body of a 200 or 206 in pieces. `sink` may throw.
HttpResponse http_get(const HttpRequest& request, const BodySink& sink);

}  // namespace ferry::hub
