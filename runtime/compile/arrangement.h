#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "compile/boundary.h"
#include "isa/description.h"
#include "place/layers.h"

// How each feature map's channels lie in the engine's words. None of it changes a code, so it may
// depend on the overlay. A dense convolution reads any arrangement, by where it puts its weights,
// and that is what makes three things free:
//
// - a narrow map is folded: neighbouring pixels share a word, which would be mostly empty;
// - a split or shuffle of channels is a view of its source;
// - the pieces of a concatenation are written in place.

namespace ferry::compile {

/// `channels` counts lanes, holes included, and `width` words.
struct ArrangedMap : MapShape {
  /// A channel's lane for a word's first pixel, and the lanes from there to the next pixel's.
  struct Lanes {
    std::int32_t first = 0;
    std::int32_t step = 0;
  };

  std::int64_t fold = 1;         // Pixels in a word.
  std::vector<Lanes> lanes;      // By channel.
  std::optional<ValueId> owner;  // The map whose words it uses, from `first_word` on.
  std::int64_t first_word = 0;

  [[nodiscard]] std::int64_t lane_of(std::int64_t channel, std::int64_t pixel) const {
    return lanes[channel].first + pixel * lanes[channel].step;
  }
};

using ArrangedMaps = std::map<ValueId, ArrangedMap>;

/// `layers` are one stage's, and the host reads the values in `leaving`.
ArrangedMaps arrange_maps(const Graph& graph, std::span<const place::Layer> layers,
                          const std::set<ValueId>& leaving, const isa::EngineShape& shape);

/// The window of a layer in which each output may read every input channel.
std::optional<Window> dense_window(const place::Layer& layer);

}  // namespace ferry::compile
