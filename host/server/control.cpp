// Triton's model repository extension.

#include "base/json.h"
#include "server/json.h"
#include "server/protocol.h"
#include "server/routes.h"

namespace ferry::server {
namespace {

/// Clients send an empty body for one with no members.
std::string_view object_in(const HttpRequest& request) {
  return request.body.empty() ? std::string_view("{}") : request.body;
}

}  // namespace

HttpResponse list_models(const HttpRequest& request, const Repository& repository) {
  const bool only_ready =
      read_json(object_in(request), [](const Json& body) { return body.value("ready", false); });
  Json by_name = Json::object();
  for (const auto& [name, source] : only_ready ? Repository::Sources() : repository.sources()) {
    by_name[name] = {{"state", "UNAVAILABLE"}, {"reason", "not loaded"}};
  }
  for (const Repository::Entry& entry : repository.entries()) {
    const bool ready = entry.is_ready();
    if (only_ready && !ready) continue;
    const bool stranded = entry.instance != nullptr && !ready;
    by_name[entry.name] = {{"version", kModelVersion},
                           {"state", ready ? "READY" : "UNAVAILABLE"},
                           {"reason", stranded ? "no working unit is left" : entry.trouble}};
  }
  Json list = Json::array();
  for (auto model = by_name.begin(); model != by_name.end(); ++model) {
    list.emplace_back(std::move(*model))["name"] = model.key();
  }
  return {.body = to_text(list)};
}

HttpResponse change_model(const HttpRequest& request, Repository& repository,
                          const std::string& name, bool load) {
  const bool has_parameters = read_json(object_in(request), [](const Json& body) {
    return !body.value("parameters", Json()).empty();
  });
  if (load && has_parameters) {
    return failure(Status::bad_request,
                   "a load takes no config or files: put the model's file in the repository");
  }
  try {
    load ? repository.load(name) : repository.unload(name);
  } catch (const Error& error) {
    // As in Triton. The statuses of inference would blame the request's size, or invite a retry.
    return failure(error.code() == ErrorCode::not_found ? Status::not_found : Status::bad_request,
                   error.what());
  }
  return {.body = "{}"};
}

}  // namespace ferry::server
