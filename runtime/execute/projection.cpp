#include "execute/projection.h"

#include <algorithm>
#include <map>

#include "cycles/estimate.h"
#include "execute/sparse_outputs.h"
#include "graph/picture_layout.h"
#include "place/cost.h"

namespace ferry::execute {
namespace {

/// Assumed of PCIe 3.0 x16, for uploads and downloads together: three quarters of one way's peak.
constexpr double kPcieBytesPerSecond = 12e9;

// A core's time, fitted to tests/benchmarks' tensor_cost and detection_cost on a Zen 3.
constexpr double kSecondsPerInputValue = 1.6e-9;  // Copied, checked and encoded.
constexpr double kSecondsPerCrossingByte = 0.17e-9;
constexpr double kSecondsPerHostValue = 1.7e-9;
constexpr double kSecondsPerHostProduct = 0.021e-9;
constexpr double kSecondsPerDenseWeight = 0.06e-9;  // Read once a batch.
constexpr double kSecondsPerJpeg = 1.9e-3;          // From host_cost.
constexpr double kSecondsPerJob = 50e-6;            // Assumed, since it is mostly the driver's.

/// Units that share a bank are taken to share its time equally.
cycles::Memory memory_seen_by(const overlay::Unit& unit, const overlay::Overlay& overlay, int mhz) {
  const auto sharers = std::ranges::count(overlay.units, unit.bank, &overlay::Unit::bank);
  cycles::Memory memory = cycles::memory_of(unit.on_hbm, static_cast<double>(mhz * sharers));
  memory.latency = cycles::memory_of(unit.on_hbm, mhz).latency;
  return memory;
}

std::vector<isa::Program> programs_of(const compile::Plan& plan, std::int64_t batch) {
  std::vector<isa::Program> programs;
  for (const compile::Stage& stage : plan.stages) {
    if (const auto* device = std::get_if<compile::DeviceStage>(&stage)) {
      programs.push_back(compile::schedule(plan, *device, batch).program);
    }
  }
  return programs;
}

double host_seconds_of(const Graph& graph, const Node& node, double batch) {
  const auto products = static_cast<double>(place::macs_of(graph, node));
  const auto values = static_cast<double>(element_count(graph.shape(node.output)));
  const auto* dense = node.as<Gemm>();
  const auto weights = dense != nullptr ? static_cast<double>(dense->weights.size()) : 0.0;
  return values * kSecondsPerHostValue + products * kSecondsPerHostProduct +
         weights * kSecondsPerDenseWeight / batch;
}

void add_host_and_pcie(const compile::Plan& plan, double batch, bool sparse,
                       Projection& projection) {
  const Graph& graph = *plan.graph;
  const SparseOutputs outputs(plan);
  for (const compile::Stage& stage : plan.stages) {
    if (const auto* device = std::get_if<compile::DeviceStage>(&stage)) {
      projection.pcie_bytes_per_image += device->input_bytes + device->output_bytes;
      projection.host_seconds += kSecondsPerJob / batch;
      continue;
    }
    for (const std::size_t node : std::get<compile::HostStage>(stage).nodes) {
      if (sparse && outputs.in_tail(graph.nodes[node].output)) continue;
      projection.host_seconds += host_seconds_of(graph, graph.nodes[node], batch);
    }
  }
  for (const ValueId input : graph.inputs) {
    const auto values = static_cast<double>(element_count(graph.shape(input)));
    projection.host_seconds += values * kSecondsPerInputValue;
  }
  const auto bytes = static_cast<double>(projection.pcie_bytes_per_image);
  projection.host_seconds += bytes * kSecondsPerCrossingByte;
  projection.pcie_images_per_second = kPcieBytesPerSecond / bytes;
  if (picture_layout(graph, graph.inputs.front())) projection.jpeg_seconds = kSecondsPerJpeg;
}

}  // namespace

Projection project(std::span<const compile::Plan> plans, const overlay::Overlay& overlay,
                   std::int64_t batch, int mhz, bool sparse) {
  Projection projection;
  std::map<const compile::Plan*, std::vector<isa::Program>> programs;
  for (const compile::Plan& plan : plans) programs[&plan] = programs_of(plan, batch);
  for (const overlay::Unit& unit : overlay.units) {
    const int clock = mhz > 0 ? mhz : unit.mhz;
    const cycles::Memory memory = memory_seen_by(unit, overlay, clock);
    std::int64_t total = 0;
    for (const isa::Program& program :
         programs.at(&*std::ranges::find(plans, unit.shape, &compile::Plan::shape))) {
      total += cycles::estimate(program, unit.shape, memory).total.cycles;
    }
    const double per_image = static_cast<double>(total) / static_cast<double>(batch);
    projection.units.push_back({unit.instance, per_image, 1e6 * clock / per_image});
    projection.device_images_per_second += projection.units.back().images_per_second;
  }
  add_host_and_pcie(plans.front(), static_cast<double>(batch), sparse, projection);
  return projection;
}

}  // namespace ferry::execute
