#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace ferry::server {

enum class Status : unsigned {
  ok = 200,
  bad_request = 400,
  not_found = 404,
  wrong_method = 405,
  too_large = 413,
  wrong_encoding = 415,
  busy = 429,
  failed = 500,
  unavailable = 503,
  late = 504,
};

/// Names are in lower case.
using Headers = std::map<std::string, std::string, std::less<>>;

struct HttpRequest {
  std::string method;
  std::string path;
  Headers headers;
  std::string body;
};

struct HttpResponse {
  Status status = Status::ok;
  std::string body = {};
  Headers headers = {{"content-type", "application/json"}};
};

/// What an HttpServer serves. Many threads call it at once.
class Handler {
 public:
  virtual ~Handler() = default;
  virtual HttpResponse answer(HttpRequest& request) = 0;
  /// For a request that the server did not admit, and whose body it dropped.
  virtual HttpResponse refuse(const HttpRequest& request, Status status, std::string_view why) = 0;
};

/// A thread for each connection, and bounded memory for the requests' bodies.
class HttpServer {
 public:
  struct Settings {
    std::string host = "127.0.0.1";
    int port = 8000;  // 0 takes any that is free.
    std::uint64_t largest_body = std::uint64_t{64} << 20;
  };

  HttpServer(const Settings& settings, Handler& handler);
  /// Stops listening, and finishes the requests that have begun.
  ~HttpServer();

  [[nodiscard]] const std::string& url() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ferry::server
