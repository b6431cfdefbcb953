#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ferry::server {

enum class Status : unsigned {
  ok = 200,
  bad_request = 400,
  forbidden = 403,
  not_found = 404,
  wrong_method = 405,
  too_large = 413,
  wrong_encoding = 415,
  busy = 429,
  abandoned = 499,  // As nginx counts a client that left. It is never sent.
  failed = 500,
  unavailable = 503,
  late = 504,
};

/// Names are in lower case.
using Headers = std::map<std::string, std::string, std::less<>>;

using Parameters = std::vector<std::pair<std::string, std::string>>;

/// Of a body that came as multipart/form-data.
struct Form {
  std::string file_name;  // Of the first file, whose bytes are now the request's body.
  std::size_t files = 0;
};

struct HttpRequest {
  std::string method;
  std::string path;
  Headers headers;
  std::string body;
  Parameters parameters;  // Those of the URL, and then a form's other fields.
  std::optional<Form> form;
  std::string peer;  // The client's address.

  /// Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

struct HttpResponse {
  Status status = Status::ok;
  std::string body = {};
  Headers headers = {{"content-type", "application/json"}};
};

/// Whoever waits for an answer. Only the thread that is answering may call it.
class Client {
 public:
  virtual ~Client() = default;
  /// Whether it has closed its connection, so that no answer can reach it.
  virtual bool has_left() = 0;
  /// Sets memory aside until the answer has been sent. False if there is none to spare.
  virtual bool reserve_answer(std::uint64_t bytes) = 0;
};

/// What an HttpServer serves. Many threads call it at once.
class Handler {
 public:
  virtual ~Handler() = default;
  virtual HttpResponse answer(HttpRequest& request, Client& client) = 0;
  /// For a request that the server did not admit, and whose body it dropped.
  virtual HttpResponse refuse(const HttpRequest& request, Status status, std::string_view why) = 0;
};

/// A thread for each connection, and bounded memory for the bodies of requests and of answers.
class HttpServer {
 public:
  struct Settings {
    std::string host = "127.0.0.1";
    int port = 8000;  // 0 takes any that is free.
    std::uint64_t largest_body = std::uint64_t{64} << 20;
    /// A transfer that has stalled for this long loses its memory to a request that needs it. An
    /// upload can be sent again, but an answer's work is lost, and its progress shows only in
    /// leaps.
    std::chrono::milliseconds upload_patience{500};
    std::chrono::milliseconds answer_patience{5'000};
    /// Once the server is stopping, the time left to finish an upload, and to read an answer.
    std::chrono::milliseconds stop_patience{10'000};
  };

  HttpServer(const Settings& settings, Handler& handler);
  /// Stops listening, and finishes the requests that have begun, unless their clients are slow.
  ~HttpServer();

  [[nodiscard]] const std::string& url() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ferry::server
