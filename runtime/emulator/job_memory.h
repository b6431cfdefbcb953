#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/assert.h"
#include "emulator/origins.h"

namespace ferry::emulator {

/// Where one job's maps are.
struct JobMemory {
  const std::uint8_t* const* maps;
  std::uint8_t* arena;
  const std::int64_t* offsets;  // In the arena, from the first computed map on.

  [[nodiscard]] std::uint8_t* computed(std::int32_t map) const {
    return arena + offsets[map - kGivenMaps];
  }

  void gather(Gather kernel, const std::vector<Run>& runs, std::int64_t plane, void* to) const {
    if (!runs.empty()) kernel(runs.data(), runs.data() + runs.size(), maps, plane, to);
  }

  /// One plane, which the gathering has, without its padding.
  void gather(Gather kernel, const Gathering& gathering, std::int64_t plane, void* to) const {
    const auto after = std::ranges::upper_bound(gathering.bundles, plane, {}, &Bundle::first_plane);
    FERRY_ASSERT(after != gathering.bundles.begin());
    const Bundle& bundle = after[-1];
    FERRY_ASSERT(plane < bundle.first_plane + bundle.planes);
    gather(kernel, bundle.runs, plane - bundle.first_plane, to);
  }
};

inline Gather gather_shorts(const Passes& passes, const isa::View& view) {
  return view.wide ? passes.gather_wide : passes.gather_narrow;
}

}  // namespace ferry::emulator
