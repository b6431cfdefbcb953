// NAME [offline|uncached]   locates a model, and prints what was found, a field a line

#include "support/probe.h"

#include <fmt/core.h>

#include "hub/locate.h"

namespace ferry::hub {
namespace {

void probe(const std::vector<std::string>& arguments) {
  const std::string mode = arguments.size() > 1 ? arguments[1] : "";
  const cache::Cache cache = cache::Cache::from_environment();
  std::string weights_progress;
  std::string asked;
  const auto hear = [&](std::string_view task, std::uint64_t done, std::uint64_t total) {
    if (task.ends_with("safetensors")) weights_progress = fmt::format("{}/{}", done, total);
    if (task.ends_with("as the hub asks")) asked = task;
    if (!task.starts_with("waiting for")) return;
    fmt::print("waited=yes\n");
    std::fflush(stdout);
  };
  const LocalModel model = locate_model(
      arguments.at(0), {mode != "offline", mode == "uncached" ? nullptr : &cache, hear});
  fmt::print("path={}\nsha256={}\ntable={}\nlabels={}\nnote={}\nprogress={}\n", model.path.string(),
             model.weights_sha256, model.calibration_table.value_or("").string(),
             model.labels.value_or("").string(), model.note, weights_progress);
  fmt::print("asked={}\n", asked);
}

}  // namespace
}  // namespace ferry::hub

int main(int argc, char** argv) { return ferry::test::run_probe(argc, argv, ferry::hub::probe); }
