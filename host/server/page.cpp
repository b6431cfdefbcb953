#include <array>

#include "server/json.h"
#include "server/routes.h"

namespace ferry::server {
namespace {

struct PageFile {
  std::string_view path;
  std::string_view type;
  std::string_view text;
};

constexpr std::array kPageFiles = {
    PageFile{
        "/",
        "text/html",
#include "page/index.html.inc"
    },
    PageFile{
        "/page.css",
        "text/css",
#include "page/page.css.inc"
    },
    PageFile{
        "/page.js",
        "text/javascript",
#include "page/page.js.inc"
    },
};

/// The browser then refuses anything from elsewhere, and any script but ours.
constexpr const char* kPagePolicy = "default-src 'self'; img-src blob: data:";

Json page_model(const Repository::Entry& entry) {
  const Model& model = entry.instance->model;
  const Metrics::Counts counts = entry.metrics->read(entry.instance);
  Json json = {{"name", entry.name},
               {"device", model.device()},
               {"samples", counts.samples},
               {"running", counts.running},
               {"seconds", counts.usage.seconds}};
  std::map<std::string, double> units;
  for (const auto& [unit, used] : counts.usage.units) units[unit] = used.seconds;
  json["units"] = units;

  std::int64_t failed = 0;
  for (const auto& [status, count] : counts.requests) {
    // The page itself abandons a request when another photo or model is chosen.
    if (status != Status::ok && status != Status::abandoned) failed += count;
  }
  json["failed"] = failed;

  std::map<std::string, double> on_card;
  std::map<std::string, double> on_cpu;
  for (const LayerInfo& layer : model.layers()) ++(layer.on_device ? on_card : on_cpu)[layer.op];
  json["on_card"] = on_card;
  json["on_cpu"] = on_cpu;
  return json;
}

/// Only the page reads this, so its form may change.
HttpResponse page_state(const Repository& repository) {
  Json state = {{"models", Json::array()}};
  Hardware hardware;
  for (const Repository::Entry& entry : repository.entries()) {
    if (entry.instance == nullptr) continue;
    state["models"].push_back(page_model(entry));
    entry.instance->add_hardware(hardware);
  }
  state["units"] = Json::object();
  for (const auto& [unit, works] : hardware.units) state["units"][unit] = works;
  return {.body = to_text(state)};
}

}  // namespace

std::optional<HttpResponse> page_part(std::string_view path, const Repository& repository) {
  if (path == "/page.json") return page_state(repository);
  for (const PageFile& file : kPageFiles) {
    if (file.path != path) continue;
    return HttpResponse{.body = std::string(file.text),
                        .headers = {{"content-type", std::string(file.type) + "; charset=utf-8"},
                                    {"content-security-policy", kPagePolicy}}};
  }
  return std::nullopt;
}

}  // namespace ferry::server
