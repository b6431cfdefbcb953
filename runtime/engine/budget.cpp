#include "engine/budget.h"

#include <algorithm>
#include <map>

#include "base/integers.h"
#include "base/text.h"
#include "engine/host_layout.h"

namespace ferry::engine {
namespace {

constexpr std::int64_t kFloatBytes = sizeof(float);

std::int64_t float_bytes(const Value& value) {
  return checked_multiply(element_count(value.shape), kFloatBytes);
}

std::int64_t weight_count(const Node& node) {
  return std::visit(
      [](const auto& op) {
        if constexpr (requires { op.filters; }) {
          return std::max(std::ssize(op.filters.weights), std::ssize(op.filters.integers));
        } else if constexpr (requires { op.weights; }) {
          return std::ssize(op.weights);
        } else {
          return std::ptrdiff_t{0};
        }
      },
      node.op);
}

/// Of a feature map on the device, where channels fill whole words.
std::int64_t map_bytes(const Value& value, const isa::EngineShape& shape) {
  if (!value.encoding) return 0;
  const std::int64_t channels = value.shape.at(1);
  const std::int64_t pixels = element_count(value.shape) / channels;
  return checked_multiply(pixels, round_up(channels, shape.lanes) * value.encoding->bits / 8);
}

/// The most that a stage's live feature maps take, should all of them spill from the chip.
std::int64_t spill_bytes(const Plan& plan, const DeviceStage& stage) {
  const Graph& graph = *plan.graph;
  std::map<ValueId, std::int64_t> live;
  std::int64_t bytes = 0;
  std::int64_t peak = 0;
  for (auto index = stage.nodes.rbegin(); index != stage.nodes.rend(); ++index) {
    const Node& node = graph.nodes[*index];
    for (const ValueId input : node.inputs) {
      const std::int64_t size = map_bytes(graph.values[input], plan.shape);
      if (live.emplace(input, size).second) bytes = checked_add(bytes, size);
    }
    peak = std::max(peak, bytes);
    if (const auto born = live.extract(node.output)) bytes -= born.mapped();
  }
  return peak;
}

}  // namespace

std::int64_t Footprint::total(std::int64_t samples) const {
  return checked_add(weights, checked_multiply(per_sample, samples));
}

Footprint footprint_of(const Plan& plan, std::int64_t constant_copies) {
  const Graph& graph = *plan.graph;
  Footprint footprint;
  const auto add = [](std::int64_t& sum, std::int64_t count, std::int64_t each) {
    sum = checked_add(sum, checked_multiply(count, each));
  };

  for (const Node& node : graph.nodes) {
    const bool on_host = node.placement == Placement::host;
    add(footprint.weights, weight_count(node), on_host ? kFloatBytes : 1);

    const Value& output = graph.values[node.output];
    std::int64_t bytes = on_host ? float_bytes(output) : map_bytes(output, plan.shape);
    add(bytes, weight_count(node), on_host ? kFloatBytes : 1 + constant_copies);
    for (const ValueId input : node.inputs) {
      add(bytes, std::ssize(graph.values[input].constant), kFloatBytes);
    }
    if (bytes > footprint.largest_layer_bytes) {
      footprint.largest_layer = node.name;
      footprint.largest_layer_bytes = bytes;
    }
  }
  for (const Value& value : graph.values) {
    add(footprint.weights, std::ssize(value.constant), kFloatBytes);
  }

  for (const std::int64_t elements : lay_out_host_values(plan).elements) {
    add(footprint.per_sample, elements, kFloatBytes);
  }
  for (const Stage& stage : plan.stages) {
    const auto* device = std::get_if<DeviceStage>(&stage);
    if (!device) continue;
    add(footprint.weights, device->constants_bytes, constant_copies);
    // Once on each side of PCIe.
    add(footprint.per_sample, checked_add(device->input_bytes, device->output_bytes), 2);
    add(footprint.per_sample, spill_bytes(plan, *device), 1);
  }
  return footprint;
}

Concurrency fit_in_memory(const Footprint& footprint, Concurrency wanted, bool batch_is_fixed,
                          std::uint64_t limit) {
  const auto needed = [&] {
    return static_cast<std::uint64_t>(footprint.total(wanted.batch * wanted.workers));
  };
  while (needed() > limit && wanted.workers > 1) --wanted.workers;
  while (needed() > limit && wanted.batch > 1 && !batch_is_fixed) wanted.batch /= 2;
  if (needed() <= limit) return wanted;

  const bool batch_is_the_cause = static_cast<std::uint64_t>(footprint.total(1)) <= limit;
  fail(ErrorCode::limit_exceeded,
       "layer \"{}\" needs {}, and the plan {} in all{}, but the limit is {}\n"
       "raise --max-memory if there is memory to spare, or {}",
       footprint.largest_layer, format_bytes(footprint.largest_layer_bytes), format_bytes(needed()),
       wanted.batch > 1 ? fmt::format(" at batch {}", wanted.batch) : "", format_bytes(limit),
       batch_is_the_cause ? "lower --batch" : "make that layer or its input smaller");
}

}  // namespace ferry::engine
