#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "server/http.h"
#include "server/repository.h"

// What answers each route, once the Service has checked the method and found the model. An Error
// that one of them throws becomes the answer.

namespace ferry::server {

/// {"error": why}
HttpResponse failure(Status status, std::string_view why);

/// /v2/models/NAME and its /config. `largest` is that of a request's body and of an answer.
HttpResponse describe_model(const std::string& name, const Model& model);
HttpResponse describe_config(const std::string& name, const Instance& instance,
                             std::uint64_t largest);

/// /v2/models/NAME/infer. It sets `samples` to the number that the request has.
HttpResponse infer(const HttpRequest& request, Client& client, const std::string& name,
                   const Model& model, std::uint64_t largest, std::int64_t& samples);

/// /predict/NAME: one picture's classes or boxes, in the command line's JSON.
HttpResponse predict(const HttpRequest& request, Client& client, const Model& model);

/// /v2/repository/index, and /v2/repository/models/NAME/load and /unload.
HttpResponse list_models(const HttpRequest& request, const Repository& repository);
HttpResponse change_model(const HttpRequest& request, Repository& repository,
                          const std::string& name, bool load);

/// /metrics, in Prometheus's text format.
HttpResponse write_metrics(const Repository& repository);

/// The page at /, and what it fetches. Nothing if `path` is none of those.
std::optional<HttpResponse> page_part(std::string_view path, const Repository& repository);

}  // namespace ferry::server
