#include "server/service.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "base/fail.h"
#include "server/json.h"
#include "server/log.h"
#include "server/protocol.h"
#include "server/routes.h"

namespace ferry::server {
namespace {

Status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::invalid_data:
    case ErrorCode::unsupported:
      return Status::bad_request;
    case ErrorCode::limit_exceeded:
      return Status::too_large;
    case ErrorCode::device_unavailable:
      return Status::unavailable;
    case ErrorCode::timeout:
      return Status::late;
    case ErrorCode::cancelled:
      return Status::abandoned;
    default:
      return Status::failed;
  }
}

HttpResponse readiness(bool ready) {
  return {ready ? Status::ok : Status::unavailable, to_text({{"ready", ready}})};
}

HttpResponse no_route(const HttpRequest& request) {
  return failure(Status::not_found, fmt::format("there is nothing at {}", request.path));
}

HttpResponse wrong_method(const HttpRequest& request, const char* allowed) {
  HttpResponse response =
      failure(Status::wrong_method, fmt::format("{} takes {}", request.path, allowed));
  response.headers["allow"] = allowed;
  return response;
}

bool only_reads(const HttpRequest& request) {
  return request.method == "GET" || request.method == "HEAD";
}

HttpResponse answer_or_failure(const std::function<HttpResponse()>& answer) {
  try {
    return answer();
  } catch (const Error& error) {
    return failure(status_of(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return failure(Status::unavailable, "out of memory");
  } catch (const std::exception& error) {
    return failure(Status::failed, error.what());
  }
}

HttpResponse no_model(const Repository::Entry& wanted, const Repository& repository) {
  if (!wanted.trouble.empty()) {
    return failure(Status::not_found,
                   fmt::format("model {} is not loaded: {}", wanted.name, wanted.trouble));
  }
  std::string loaded;
  for (const Repository::Entry& it : repository.entries()) {
    if (it.instance != nullptr) loaded += ' ' + it.name;
  }
  return failure(Status::not_found, fmt::format("there is no model {}{}{}", wanted.name,
                                                loaded.empty() ? "" : ", only:", loaded));
}

/// Takes `prefix` off `path`, if it is there.
bool skip(std::string_view& path, std::string_view prefix) {
  const bool found = path.starts_with(prefix);
  if (found) path.remove_prefix(prefix.size());
  return found;
}

}  // namespace

HttpResponse failure(Status status, std::string_view why) {
  HttpResponse response{status, to_text({{"error", why}})};
  if (status == Status::busy) response.headers["retry-after"] = "1";
  return response;
}

/// What a path asks for.
struct Service::Route {
  enum class Kind { server, repository, model, predict };

  explicit Route(std::string_view path) {
    if (skip(path, "/predict/")) {
      kind = Kind::predict;
      name = path;
    } else if (skip(path, "/v2/models/")) {
      kind = Kind::model;
      split(path);
      skip(action, fmt::format("/versions/{}", kModelVersion));
    } else if (skip(path, "/v2/repository")) {
      kind = Kind::repository;
      action = path;
      if (skip(path, "/models/")) split(path);
    }
  }

  void split(std::string_view path) {
    name = path.substr(0, path.find('/'));
    action = path.substr(name.size());
  }

  [[nodiscard]] bool runs_model() const {
    return kind == Kind::predict || (kind == Kind::model && action == "/infer");
  }

  Kind kind = Kind::server;
  std::string name;
  std::string_view action;  // What follows the name, such as "/infer".
};

HttpResponse Service::answer(HttpRequest& request, Client& client) {
  const Route route(request.path);
  const auto dispatch = [&] {
    if (cors_.is_preflight(request)) return HttpResponse{.headers = {}};
    if (route.kind == Route::Kind::repository) return answer_for_repository(request, route);
    if (route.name.empty()) return answer_for_server(request);
    return answer_for_model(request, route, client);
  };
  return finished(request, answer_or_failure(dispatch));
}

HttpResponse Service::refuse(const HttpRequest& request, Status status, std::string_view why) {
  const Route route(request.path);
  if (const auto metrics = repository_.find(route.name).metrics; metrics && route.runs_model()) {
    metrics->begin();
    metrics->end(status, 0, 0);
  }
  return finished(request, failure(status, why));
}

HttpResponse Service::finished(const HttpRequest& request, HttpResponse response) const {
  if (response.status != Status::ok) {
    constexpr std::size_t kLongestLogged = 200;  // So that the reason always has room.
    log_event(fmt::format("{} {} {} {}", request.peer,
                          (request.method + ' ' + request.path).substr(0, kLongestLogged),
                          static_cast<unsigned>(response.status), response.body));
  }
  cors_.add_headers(request, response);
  return response;
}

HttpResponse Service::answer_for_server(const HttpRequest& request) const {
  HttpResponse response;
  if (request.path == "/v2" || request.path == "/v2/") {
    response.body =
        to_text({{"name", "ferry"},
                 {"version", FERRY_VERSION},
                 {"extensions", Json::array({"binary_tensor_data", "classification",
                                             "model_configuration", "model_repository"})}});
  } else if (request.path == "/v2/health/live") {
    response.body = to_text({{"live", true}});
  } else if (request.path == "/v2/health/ready") {
    response = readiness(std::ranges::all_of(repository_.entries(), [](const auto& it) {
      return it.instance == nullptr || it.is_ready();
    }));
  } else if (request.path == "/metrics") {
    response = write_metrics(repository_);
  } else if (std::optional<HttpResponse> part = page_part(request.path, repository_)) {
    response = *std::move(part);
  } else {
    return no_route(request);
  }
  return only_reads(request) ? response : wrong_method(request, "GET");
}

HttpResponse Service::answer_for_repository(const HttpRequest& request, const Route& route) {
  const bool lists = route.name.empty() && route.action == "/index";
  const bool changes =
      !route.name.empty() && (route.action == "/load" || route.action == "/unload");
  if (!lists && !changes) return no_route(request);
  if (request.method != "POST") return wrong_method(request, "POST");
  if (lists) return list_models(request, repository_);
  if (!settings_.allow_loading) {
    return failure(Status::forbidden, "loading is off: start the server with --allow-loading");
  }
  // A browser lets any site send this, though not read the answer.
  if (cors_.is_stranger(request)) {
    return failure(Status::forbidden, "a web page may load models only if --cors names its origin");
  }
  return change_model(request, repository_, route.name, route.action == "/load");
}

HttpResponse Service::answer_for_model(const HttpRequest& request, const Route& route,
                                       Client& client) const {
  const Repository::Entry entry = repository_.find(route.name);
  if (entry.instance == nullptr) return no_model(entry, repository_);
  const Model& model = entry.instance->model;

  if (!route.runs_model()) {
    if (!route.action.empty() && route.action != "/ready" && route.action != "/config") {
      return no_route(request);
    }
    if (!only_reads(request)) return wrong_method(request, "GET");
    if (route.action == "/ready") return readiness(entry.is_ready());
    return route.action.empty()
               ? describe_model(entry.name, model)
               : describe_config(entry.name, *entry.instance, settings_.largest_body);
  }
  if (request.method != "POST") return wrong_method(request, "POST");

  const auto start = std::chrono::steady_clock::now();
  std::int64_t samples = 1;
  entry.metrics->begin();
  HttpResponse response = answer_or_failure([&] {
    const std::string_view encoding = request.header("content-encoding");
    if (!encoding.empty() && encoding != "identity") {
      return failure(Status::wrong_encoding, "send the request without compression");
    }
    return route.kind == Route::Kind::predict
               ? predict(request, client, model)
               : infer(request, client, entry.name, model, settings_.largest_body, samples);
  });
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  entry.metrics->end(response.status, samples, time.count());
  return response;
}

}  // namespace ferry::server
