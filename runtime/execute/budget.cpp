#include "execute/budget.h"

#include <algorithm>
#include <map>

#include "base/integers.h"
#include "base/option_names.h"
#include "base/text.h"
#include "execute/host_layout.h"

namespace ferry::execute {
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
std::int64_t spill_bytes(const compile::Plan& plan, const compile::DeviceStage& stage) {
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

std::int64_t MemoryNeeds::total(std::int64_t samples) const {
  return checked_add(weights, checked_multiply(per_sample, samples));
}

MemoryNeeds memory_needs_of(const compile::Plan& plan, std::int64_t constant_copies) {
  const Graph& graph = *plan.graph;
  MemoryNeeds memory;
  const auto add = [](std::int64_t& sum, std::int64_t count, std::int64_t each) {
    sum = checked_add(sum, checked_multiply(count, each));
  };

  for (const Node& node : graph.nodes) {
    const bool on_host = node.placement == Placement::host;
    add(memory.weights, weight_count(node), on_host ? kFloatBytes : 1);

    const Value& output = graph.values[node.output];
    std::int64_t bytes = on_host ? float_bytes(output) : map_bytes(output, plan.shape);
    add(bytes, weight_count(node), on_host ? kFloatBytes : 1 + constant_copies);
    for (const ValueId input : node.inputs) {
      add(bytes, std::ssize(graph.values[input].constant), kFloatBytes);
    }
    if (bytes > memory.largest_layer_bytes) {
      memory.largest_layer = node.name;
      memory.largest_layer_bytes = bytes;
    }
  }
  for (const Value& value : graph.values) {
    add(memory.weights, std::ssize(value.constant), kFloatBytes);
  }

  for (const std::int64_t elements : lay_out_host_values(plan).elements) {
    add(memory.per_sample, elements, kFloatBytes);
  }
  for (const compile::Stage& stage : plan.stages) {
    const auto* device = std::get_if<compile::DeviceStage>(&stage);
    if (!device) continue;
    add(memory.weights, device->constants_bytes, constant_copies);
    // Once on each side of PCIe.
    add(memory.per_sample, checked_add(device->input_bytes, device->output_bytes), 2);
    add(memory.per_sample, spill_bytes(plan, *device), 1);
  }
  return memory;
}

Concurrency fit_in_memory(const MemoryNeeds& memory, Concurrency wanted, bool batch_is_fixed,
                          std::uint64_t limit) {
  const auto needed = [&] {
    return static_cast<std::uint64_t>(memory.total(wanted.batch * wanted.workers));
  };
  while (needed() > limit && wanted.workers > 1) --wanted.workers;
  while (needed() > limit && wanted.batch > 1 && !batch_is_fixed) wanted.batch /= 2;
  if (needed() <= limit) return wanted;

  const bool batch_is_the_cause = static_cast<std::uint64_t>(memory.total(1)) <= limit;
  fail(ErrorCode::limit_exceeded,
       "layer \"{}\" needs {}, and the plan {} in all{}, but the limit is {}\n"
       "raise {} if there is memory to spare, or {}",
       memory.largest_layer, format_bytes(memory.largest_layer_bytes), format_bytes(needed()),
       wanted.batch > 1 ? fmt::format(" at batch {}", wanted.batch) : "", format_bytes(limit),
       option("max_memory"),
       batch_is_the_cause ? "lower " + option("batch") : "make that layer or its input smaller");
}

}  // namespace ferry::execute
