#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fail.h"
#include "base/text.h"
#include "server/protocol.h"

namespace ferry::server {
namespace {

template <class Value>
void append_bytes(std::string& to, std::span<const Value> values) {
  to.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

std::string open_tensor(const std::string& name, std::string_view type,
                        const std::vector<std::int64_t>& shape) {
  return fmt::format(R"({{"name":{},"datatype":"{}","shape":[{}])", json_string(name), type,
                     fmt::join(shape, ","));
}

std::string describe_tensors(const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> described;
  for (auto [name, shape] : tensors) {
    if (!shape.empty() && shape.front() == 1) shape.front() = -1;
    described.push_back(open_tensor(name, "FP32", shape) + '}');
  }
  return fmt::format("[{}]", fmt::join(described, ","));
}

/// "VALUE:INDEX:LABEL" for the `count` largest of each sample.
std::vector<std::string> best_of(std::span<const float> values, std::int64_t classes,
                                 std::int64_t count, const std::vector<std::string>& labels) {
  std::vector<std::string> best;
  std::vector<std::int64_t> order(classes);
  for (; !values.empty(); values = values.subspan(classes)) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + count, {},
                              [&](std::int64_t it) { return std::pair(-values[it], it); });
    for (const std::int64_t index : std::span(order).first(count)) {
      best.push_back(fmt::format("{}:{}", values[index], index));
      if (std::ssize(labels) == classes) best.back() += ':' + labels[index];
    }
  }
  return best;
}

/// Gives the output's JSON, and adds its bytes to `binary` if they are wanted there.
std::string write_output(const WantedOutput& wanted, const Tensor& tensor, std::int64_t samples,
                         const Model& model, std::string& binary) {
  const std::string& name = model.outputs()[wanted.index].name;
  const auto finite = [](float value) { return std::isfinite(value); };
  if ((wanted.classes > 0 || !wanted.binary) && !std::ranges::all_of(tensor.values, finite)) {
    fail(ErrorCode::invalid_argument, "output \"{}\" is not finite: ask for it as binary data",
         name);
  }
  const std::size_t start = binary.size();
  std::string json;
  if (wanted.classes == 0) {
    json = open_tensor(name, "FP32", tensor.shape);
    if (!wanted.binary)
      return fmt::format(R"({},"data":[{}]}})", json, fmt::join(tensor.values, ","));
    append_bytes<float>(binary, tensor.values);
  } else {
    const std::int64_t classes = std::ssize(tensor.values) / std::max<std::int64_t>(samples, 1);
    const std::int64_t count = std::min(wanted.classes, classes);
    std::vector<std::string> best = best_of(tensor.values, classes, count, model.labels());
    json = open_tensor(name, "BYTES", {samples, count});
    if (!wanted.binary) {
      std::ranges::transform(best, best.begin(), json_string);
      return fmt::format(R"({},"data":[{}]}})", json, fmt::join(best, ","));
    }
    for (const std::string& text : best) {
      const auto length = static_cast<std::uint32_t>(text.size());
      append_bytes<std::uint32_t>(binary, {&length, 1});
      binary += text;
    }
  }
  return fmt::format(R"({},"parameters":{{"binary_data_size":{}}}}})", json, binary.size() - start);
}

}  // namespace

HttpResponse write_results(const Inference& inference, const std::vector<Tensor>& results,
                           const std::string& name, const Model& model) {
  std::string binary;
  std::vector<std::string> outputs;
  outputs.reserve(inference.outputs.size());
  for (const WantedOutput& it : inference.outputs) {
    outputs.push_back(write_output(it, results[it.index], inference.samples, model, binary));
  }
  const std::string id = inference.id ? fmt::format(R"("id":{},)", json_string(*inference.id)) : "";
  HttpResponse response{
      .body = fmt::format(R"({{"model_name":{},"model_version":"{}",{}"outputs":[{}]}})",
                          json_string(name), kModelVersion, id, fmt::join(outputs, ","))};
  if (std::ranges::any_of(inference.outputs, &WantedOutput::binary)) {
    response.headers = {{"content-type", "application/octet-stream"},
                        {std::string(kJsonLengthHeader), std::to_string(response.body.size())}};
    response.body += binary;
  }
  return response;
}

HttpResponse describe_model(const std::string& name, const Model& model) {
  return {.body = fmt::format(
              R"({{"name":{},"versions":["{}"],"platform":"ferry_{}","inputs":{},"outputs":{}}})",
              json_string(name), kModelVersion, model.device(), describe_tensors(model.inputs()),
              describe_tensors(model.outputs()))};
}

}  // namespace ferry::server
