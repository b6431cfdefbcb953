// What the server tells of a model: the protocol's metadata, and Triton's configuration.

#include <algorithm>
#include <limits>
#include <numeric>

#include "server/json.h"
#include "server/protocol.h"
#include "server/routes.h"

namespace ferry::server {
namespace {

bool has_batch_axis(const TensorInfo& tensor) {
  return !tensor.shape.empty() && tensor.shape.front() == 1;
}

Json describe_tensors(const std::vector<TensorInfo>& tensors) {
  Json described = Json::array();
  for (TensorInfo tensor : tensors) {
    if (has_batch_axis(tensor)) tensor.shape.front() = -1;
    described.push_back({{"name", tensor.name}, {"datatype", "FP32"}, {"shape", tensor.shape}});
  }
  return described;
}

/// The most samples that fit in a binary request and in its answer, or 0 with no batch axis.
std::uint64_t largest_batch(const Instance& instance, std::uint64_t largest_body) {
  const Model& model = instance.model;
  if (!std::ranges::all_of(model.inputs(), has_batch_axis)) return 0;
  if (!instance.takes_batches) return 1;
  constexpr std::uint64_t kRoomForJson = 4096;
  const std::uint64_t room = largest_body - std::min(largest_body, kRoomForJson);
  const std::uint64_t each =
      std::max(bytes_a_sample(model.inputs()), bytes_a_sample(model.outputs()));
  return std::clamp<std::uint64_t>(room / each, 1, std::numeric_limits<std::int32_t>::max());
}

Json configure_tensor(TensorInfo tensor, bool batches) {
  if (batches && has_batch_axis(tensor)) tensor.shape.erase(tensor.shape.begin());
  return {{"name", tensor.name}, {"data_type", "TYPE_FP32"}, {"dims", tensor.shape}};
}

const char* format_of(const Instance& instance, const std::string& input) {
  const auto found = instance.layouts.find(input);
  if (found == instance.layouts.end()) return "FORMAT_NONE";
  return found->second == Layout::channels_last ? "FORMAT_NHWC" : "FORMAT_NCHW";
}

std::string platform_of(const Model& model) { return "ferry_" + model.device(); }

}  // namespace

std::uint64_t bytes_a_sample(const std::vector<TensorInfo>& tensors) {
  std::uint64_t bytes = 0;
  for (const TensorInfo& it : tensors) {
    bytes += std::accumulate(it.shape.begin(), it.shape.end(), sizeof(float), std::multiplies());
  }
  return std::max<std::uint64_t>(bytes, 1);
}

HttpResponse describe_model(const std::string& name, const Model& model) {
  return {.body = to_text({{"name", name},
                           {"versions", Json::array({kModelVersion})},
                           {"platform", platform_of(model)},
                           {"inputs", describe_tensors(model.inputs())},
                           {"outputs", describe_tensors(model.outputs())}})};
}

HttpResponse describe_config(const std::string& name, const Instance& instance,
                             std::uint64_t largest) {
  const Model& model = instance.model;
  const std::uint64_t batch = largest_batch(instance, largest);
  Json config = {{"name", name}, {"platform", platform_of(model)}, {"max_batch_size", batch}};
  for (const TensorInfo& it : model.inputs()) {
    config["input"].push_back(configure_tensor(it, batch > 0));
    config["input"].back()["format"] = format_of(instance, it.name);
  }
  for (const TensorInfo& it : model.outputs()) {
    config["output"].push_back(configure_tensor(it, batch > 0));
  }
  return {.body = to_text(config)};
}

}  // namespace ferry::server
