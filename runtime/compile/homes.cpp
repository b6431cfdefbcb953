#include "compile/homes.h"

#include <algorithm>
#include <vector>

namespace ferry {
namespace {

/// The layers from a map's writer to its last reader.
struct Lifetime {
  ValueId value;
  std::size_t first;
  std::size_t last;
};

/// First fit, for requests that come in the order of their lifetimes' starts.
class Arena {
 public:
  /// The lowest address with `words` free from layer `first` on.
  std::int64_t find(std::int64_t words, std::size_t first) {
    std::erase_if(taken_, [&](const auto& entry) { return entry.second.last < first; });
    std::int64_t address = 0;
    for (const auto& [begin, block] : taken_) {
      if (begin - address >= words) break;
      address = begin + block.words;
    }
    return address;
  }

  void take(std::int64_t address, std::int64_t words, std::size_t last) {
    taken_[address] = {words, last};
  }

 private:
  struct Block {
    std::int64_t words;
    std::size_t last;
  };
  std::map<std::int64_t, Block> taken_;
};

std::vector<Lifetime> find_lifetimes(const Lowering& lowering, const Grouping& grouping) {
  std::map<ValueId, std::size_t> last_read;
  for (std::size_t index = 0; index < lowering.layers.size(); ++index) {
    for (const ValueId operand : lowering.layers[index].operands()) last_read[operand] = index;
  }
  std::vector<Lifetime> lifetimes;
  for (std::size_t index = 0; index < lowering.layers.size(); ++index) {
    const ValueId value = lowering.layers[index].output;
    const std::size_t last = std::max(index, last_read[value]);
    // What one image leaves for the shared layers must outlast the next image's solo layers.
    const bool handed_over = index < grouping.solo_layers && last >= grouping.solo_layers;
    lifetimes.push_back({value, handed_over ? 0 : index, last});
  }
  std::ranges::stable_sort(lifetimes, {}, &Lifetime::first);
  return lifetimes;
}

}  // namespace

Homes find_homes(const DeviceStage& stage, const Grouping& grouping, std::int64_t lanes,
                 std::int64_t resident_words) {
  Homes homes;
  for (const Port& port : stage.inputs) {
    homes.of[port.value] = {isa::Region::input, port.offset / lanes, stage.input_bytes / lanes};
  }
  for (const Port& port : stage.outputs) {
    homes.of[port.value] = {isa::Region::output, port.offset / lanes, stage.output_bytes / lanes};
  }

  Arena chip;
  Arena scratch;
  for (const Lifetime& life : find_lifetimes(*stage.lowering, grouping)) {
    if (homes.of.contains(life.value)) continue;
    const std::int64_t image_words = stage.lowering->maps.at(life.value).words(lanes);
    const bool shared = life.last >= grouping.solo_layers;
    const std::int64_t words = image_words * (shared ? grouping.images : 1);

    Home& home = homes.of[life.value];
    home = {std::nullopt, chip.find(words, life.first), shared ? image_words : 0};
    if (home.address + words > resident_words) {
      home.region = isa::Region::scratch;
      home.address = scratch.find(words, life.first);
      homes.scratch_words = std::max(homes.scratch_words, home.address + words);
    }
    (home.region ? scratch : chip).take(home.address, words, life.last);
  }
  return homes;
}

}  // namespace ferry
