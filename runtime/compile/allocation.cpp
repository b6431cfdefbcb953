#include "compile/allocation.h"

#include <algorithm>
#include <set>
#include <vector>

namespace ferry::compile {
namespace {

/// A map's need of memory, from the layer that writes it to the last that reads it.
struct Demand {
  ValueId value;
  std::size_t first;
  std::size_t last;
  std::int64_t words;
  std::int64_t image_stride;
};

class Arena {
 public:
  explicit Arena(std::size_t layers) : taken_(layers) {}

  /// The lowest address that is free for as long as the demand lasts.
  [[nodiscard]] std::int64_t find(const Demand& demand) const {
    std::set<Block> blocks;
    for (std::size_t layer = demand.first; layer <= demand.last; ++layer) {
      blocks.insert(taken_[layer].begin(), taken_[layer].end());
    }
    std::int64_t address = 0;
    for (const auto& [begin, end] : blocks) {
      if (begin - address >= demand.words) break;
      address = std::max(address, end);
    }
    return address;
  }

  void take(const Demand& demand, std::int64_t address) {
    for (std::size_t layer = demand.first; layer <= demand.last; ++layer) {
      taken_[layer].emplace_back(address, address + demand.words);
    }
  }

 private:
  using Block = std::pair<std::int64_t, std::int64_t>;
  std::vector<std::vector<Block>> taken_;  // By layer.
};

/// Largest first, which leaves the fewest gaps.
std::vector<Demand> find_demands(const Lowering& lowering, const Grouping& grouping,
                                 std::int64_t lanes) {
  std::map<ValueId, std::size_t> last_read;
  for (std::size_t index = 0; index < lowering.layers.size(); ++index) {
    for (const ValueId operand : lowering.layers[index].operands()) last_read[operand] = index;
  }
  std::vector<Demand> demands;
  for (std::size_t index = 0; index < lowering.layers.size(); ++index) {
    const ValueId value = lowering.layers[index].output;
    const std::int64_t words = lowering.maps.at(value).words(lanes);
    const std::size_t last = std::max(index, last_read[value]);
    if (last < grouping.solo_layers) {
      demands.push_back({value, index, last, words, 0});
    } else {
      // What one image leaves for the shared layers must outlast the next image's solo layers.
      const std::size_t first = index < grouping.solo_layers ? 0 : index;
      demands.push_back({value, first, last, words * grouping.images, words});
    }
  }
  std::ranges::stable_sort(demands, std::greater(), &Demand::words);
  return demands;
}

}  // namespace

Allocations allocate_maps(const DeviceStage& stage, const Grouping& grouping, std::int64_t lanes,
                          std::int64_t resident_words) {
  Allocations allocations;
  for (const BoundaryLayout& boundary : stage.inputs) {
    allocations.of[boundary.value] = {isa::Region::input, boundary.offset / lanes,
                                      stage.input_bytes / lanes};
  }
  for (const BoundaryLayout& boundary : stage.outputs) {
    allocations.of[boundary.value] = {isa::Region::output, boundary.offset / lanes,
                                      stage.output_bytes / lanes};
  }

  Arena chip(stage.lowering->layers.size());
  Arena scratch(stage.lowering->layers.size());
  for (const Demand& demand : find_demands(*stage.lowering, grouping, lanes)) {
    if (allocations.of.contains(demand.value)) continue;
    Allocation& allocation = allocations.of[demand.value];
    allocation = {std::nullopt, chip.find(demand), demand.image_stride};
    if (allocation.address + demand.words > resident_words) {
      allocation.region = isa::Region::scratch;
      allocation.address = scratch.find(demand);
      allocations.scratch_words =
          std::max(allocations.scratch_words, allocation.address + demand.words);
    }
    (allocation.region ? scratch : chip).take(demand, allocation.address);
  }
  return allocations;
}

}  // namespace ferry::compile
