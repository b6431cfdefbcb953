#pragma once

#include <map>
#include <vector>

#include "compile/boundary.h"
#include "isa/description.h"
#include "place/layers.h"

// Lowering says what a stage computes in the engine's terms, and leaves out where. Each layer
// becomes parts: instructions over whole maps, as if memory were endless. The scheduler then cuts
// parts into tiles (rectangles of output pixels) and gives them addresses.

namespace ferry::compile {

/// Along one axis, the outputs first + i * step for i < count. Tap t of the ith reads input
/// i * stride + t * dilation - padding, and weighs it with filter tap first_tap + t * tap_step.
struct AxisMapping {
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t count = 1;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t padding = 0;
  std::int64_t first_tap = 0;  // -1 if no tap of a transposed filter lands on these outputs.
  std::int64_t tap_step = 1;
  std::int64_t divisor = 1;  // This axis's share of an average's.
};

/// What one instruction would do if memory were endless: some pixels and channels of a layer.
struct Part {
  isa::Compute op;  // All but the views' addresses and strides, the axes and the images.
  ValueId input = 0;
  AxisMapping y;
  AxisMapping x;
  std::int64_t input_word = 0;      // The first word of channels that it reads,
  std::int64_t output_word = 0;     // and that it writes.
  std::int64_t channel_offset = 0;  // Where a Concat puts this input's first channel.
};

struct LoweredLayer : place::Layer {
  std::vector<Part> parts;  // In this order: each may zero lanes that a later one fills.
  std::optional<Fold> fold;
};

struct Lowering {
  std::vector<LoweredLayer> layers;
  std::map<ValueId, MapShape> maps;
  std::int64_t constants_bytes = 0;
};

/// `layers` are one stage's, in order.
Lowering lower(const Graph& graph, std::span<const place::Layer> layers,
               const isa::EngineShape& shape);

}  // namespace ferry::compile
