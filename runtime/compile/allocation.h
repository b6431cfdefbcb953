#pragma once

#include <map>
#include <optional>

#include "compile/lowering.h"
#include "compile/plan.h"

namespace ferry::compile {

/// Where a feature map lives while a stage runs. Addresses count words.
struct Allocation {
  std::optional<isa::Region> region;  // Empty for activation memory.
  std::int64_t address = 0;
  std::int64_t image_stride = 0;  // 0 if each image has it in turn.
  std::int64_t plane_stride = 0;
};

/// The order of a stage's work: images go in groups. The first `solo_layers` layers take a group's
/// images one by one, which keeps their large maps on the chip. The rest take them together, so
/// that small maps share a fetch of the weights.
struct Grouping {
  std::int64_t images = 1;
  std::size_t solo_layers = 0;
};

struct Allocations {
  std::map<ValueId, Allocation> of;
  std::int64_t scratch_words = 0;
};

/// Keeps the stage's inner maps in the first `resident_words` of activation memory while they fit,
/// and in scratch when they do not. A map's words are used again once its last reader has run.
Allocations allocate_maps(const DeviceStage& stage, const Grouping& grouping, std::int64_t lanes,
                          std::int64_t resident_words);

}  // namespace ferry::compile
