#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "base/thread_pool.h"
#include "compile/boundary.h"
#include "graph/graph.h"
#include "isa/program.h"

// The compiler. It divides a quantised graph into stages, each wholly on one side of PCIe, and
// turns a device stage into programs and weight streams for one engine shape. Plans are never
// stored: they are cheap to make, and so the instruction set is free to change.

namespace ferry::compile {

/// Nodes that run in float, in this order, as indexes into Graph::nodes.
struct HostStage {
  std::vector<std::size_t> nodes;
};

struct Lowering;

/// Nodes that run as one job: one upload, one program, one download. Image i of a batch has bytes
/// [i * input_bytes, (i + 1) * input_bytes) of the input buffer, and likewise of the output.
struct DeviceStage {
  std::vector<std::size_t> nodes;
  std::vector<BoundaryLayout> inputs;
  std::vector<BoundaryLayout> outputs;
  std::int64_t input_bytes = 0;
  std::int64_t output_bytes = 0;
  std::int64_t constants_bytes = 0;
  std::shared_ptr<const Lowering> lowering;
};

using Stage = std::variant<HostStage, DeviceStage>;

/// A graph divided between the host and an engine of one shape. Values pass from stage to stage
/// through the host, as floats.
struct Plan {
  std::shared_ptr<const Graph> graph;
  isa::EngineShape shape;
  std::vector<Stage> stages;
};

/// Reads no weights and allocates little, so a plan's sizes can be checked before they are spent.
/// A float graph gives one host stage.
Plan compile(std::shared_ptr<const Graph> graph, const isa::EngineShape& shape);

struct Schedule {
  isa::Program program;            // Verified.
  std::vector<std::size_t> nodes;  // For each instruction, the node that it serves.
};

/// The program for a batch of `images`. Those of all batch sizes share the stage's constants.
Schedule schedule(const Plan& plan, const DeviceStage& stage, std::int64_t images);

/// Writes the stage's constants_bytes of weight streams.
void pack_constants(const Plan& plan, const DeviceStage& stage, std::span<std::uint8_t> constants,
                    ThreadPool& pool);

}  // namespace ferry::compile
