#pragma once

#include <map>
#include <vector>

#include "compile/arrangement.h"
#include "compile/axis_mapping.h"
#include "compile/tables.h"
#include "isa/description.h"
#include "place/layers.h"

// Lowering says what a stage computes in the engine's terms, and leaves out where. Each layer
// becomes parts: instructions over whole maps, as if memory were endless. The scheduler then cuts
// parts into tiles (rectangles of output pixels) and gives them addresses.

namespace ferry::compile {

/// What one instruction would do if memory were endless: some pixels and channels of a layer.
struct Part {
  isa::Compute op;  // All but the views' addresses and strides, the axes and the images.
  ValueId input = 0;
  AxisMapping y;
  AxisMapping x;
  std::int64_t input_word = 0;     // The first word of channels that it reads,
  std::int64_t output_word = 0;    // and that it writes.
  std::int64_t first_channel = 0;  // Where a Concat puts this input's first channel,
  std::int64_t lane_offset = 0;    // and in which lane.
};

struct LoweredLayer : place::Layer {
  std::vector<Part> parts;  // In this order: each may zero lanes that a later one fills.
  std::optional<WindowFold> fold;
  std::optional<std::size_t> table_index;
};

struct Lowering {
  std::vector<LoweredLayer> layers;
  ArrangedMaps maps;
  std::vector<ActivationTable> tables;  // The constants start with these.
  std::int64_t constants_bytes = 0;
};

/// `layers` are one stage's, in order. The host reads the values in `leaving`.
Lowering lower(const Graph& graph, std::span<const place::Layer> layers,
               const std::set<ValueId>& leaving, const isa::EngineShape& shape);

}  // namespace ferry::compile
