#include "compile/tiling.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/assert.h"
#include "base/integers.h"

namespace ferry::compile {
namespace {

/// The inputs from the first that one tap reads for a tile to the last.
std::int64_t segment_length(const AxisMapping& mapping, std::int64_t outputs) {
  return (outputs - 1) * mapping.stride + 1;
}

bool has_gaps(const AxisMapping& mapping, std::int64_t outputs, Skipping skipping) {
  return skipping == Skipping::gaps && mapping.taps > 1 && outputs > 1 &&
         mapping.dilation > segment_length(mapping, outputs);
}

Reach only_padding(const AxisMapping& mapping, const Range& tile) {
  return {.axis = {.inputs = 1,
                   .outputs = tile.count,
                   .taps = mapping.taps,
                   .dilation = 1,
                   .padding = mapping.taps}};
}

/// The segments lie end to end on the chip, so there the window's dilation is their length.
Reach reach_with_gaps(const AxisMapping& mapping, const Range& tile, std::int64_t extent) {
  const std::int64_t length = segment_length(mapping, tile.count);
  const std::int64_t start = tile.first * mapping.stride - mapping.padding;
  const auto taps_before = [&](std::int64_t input) {
    return std::min(mapping.taps,
                    divide_up(std::max<std::int64_t>(0, input - start), mapping.dilation));
  };
  const std::int64_t first_tap = taps_before(0);
  const std::int64_t segments = taps_before(extent) - first_tap;
  FERRY_ASSERT(first_tap == taps_before(1 - length) &&
               taps_before(extent) == taps_before(extent + 1 - length));
  if (segments == 0) return only_padding(mapping, tile);
  return {{.first = start + first_tap * mapping.dilation,
           .count = length,
           .segments = segments,
           .segment_step = mapping.dilation},
          {.inputs = length * segments,
           .outputs = tile.count,
           .taps = mapping.taps,
           .stride = mapping.stride,
           .dilation = length,
           .padding = first_tap * length}};
}

}  // namespace

Reach reach_of(const AxisMapping& mapping, const Range& tile, std::int64_t extent,
               Skipping skipping) {
  if (has_gaps(mapping, tile.count, skipping)) return reach_with_gaps(mapping, tile, extent);
  const std::int64_t stride = tile.count > 1 ? mapping.stride : 0;
  const std::int64_t dilation = mapping.taps > 1 ? mapping.dilation : 0;
  const std::int64_t step =
      skipping == Skipping::none ? 1 : std::max<std::int64_t>(1, std::gcd(stride, dilation));
  const std::int64_t start = tile.first * mapping.stride - mapping.padding;
  const std::int64_t end =
      std::min(extent, start + (tile.count - 1) * stride + (mapping.taps - 1) * dilation + 1);
  const std::int64_t padding = divide_up(std::max<std::int64_t>(0, -start), step);
  const std::int64_t first = start + padding * step;
  if (first >= end) return only_padding(mapping, tile);
  const std::int64_t inputs = divide_up(end - first, step);
  return {{.first = first, .count = inputs, .step = step},
          {.inputs = inputs,
           .outputs = tile.count,
           .taps = mapping.taps,
           .stride = stride / step,
           .dilation = dilation / step,
           .padding = padding}};
}

std::int64_t most_inputs(const AxisMapping& mapping, std::int64_t outputs, std::int64_t extent,
                         Skipping skipping) {
  if (has_gaps(mapping, outputs, skipping)) {
    return std::min(extent, mapping.taps * segment_length(mapping, outputs));
  }
  // A shorter tile may have gaps, and then takes its segments whole.
  if (skipping == Skipping::gaps && outputs > 1 && mapping.taps > 1) skipping = Skipping::none;
  AxisMapping unpadded = mapping;
  unpadded.padding = 0;
  return reach_of(unpadded, {.count = outputs}, extent, skipping).inputs.count;
}

std::vector<Range> cut_into_tiles(const AxisMapping& mapping, std::int64_t most,
                                  std::int64_t extent, Skipping skipping) {
  std::set<std::int64_t> ends = {mapping.count};
  if (most > 1 && has_gaps(mapping, 2, skipping)) {
    // Padding can only come before and after the segments, so no tap may cross an edge within a
    // tile.
    for (std::int64_t tap = 0; tap < mapping.taps; ++tap) {
      for (const std::int64_t edge : {std::int64_t{0}, extent}) {
        const std::int64_t distance = edge + mapping.padding - tap * mapping.dilation;
        if (distance > 0) ends.insert(std::min(mapping.count, divide_up(distance, mapping.stride)));
      }
    }
  }
  std::vector<Range> tiles;
  std::int64_t begin = 0;
  for (const std::int64_t end : ends) {
    const std::int64_t outputs = end - begin;
    const std::int64_t count = divide_up(outputs, most);
    for (std::int64_t tile = 0; tile < count; ++tile) {
      const std::int64_t first = outputs * tile / count;
      tiles.push_back({.first = begin + first, .count = outputs * (tile + 1) / count - first});
    }
    begin = end;
  }
  return tiles;
}

}  // namespace ferry::compile
