#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/http.h"

namespace ferry::server {

/// Throws invalid_argument unless `origin` is "*", or is written as browsers send one.
void check_origin(std::string_view origin);

/// Which other sites' pages may use the server.
class Cors {
 public:
  explicit Cors(std::vector<std::string> origins) : origins_(std::move(origins)) {}

  /// Whether it comes from a web page, and one whose origin is not among them.
  [[nodiscard]] bool is_stranger(const HttpRequest& request) const;
  /// Whether it is an allowed page asking what it may send. Its answer needs only add_headers().
  [[nodiscard]] bool is_preflight(const HttpRequest& request) const;
  void add_headers(const HttpRequest& request, HttpResponse& response) const;

 private:
  [[nodiscard]] bool allows(std::string_view origin) const;

  std::vector<std::string> origins_;
};

}  // namespace ferry::server
