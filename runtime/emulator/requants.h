#pragma once

#include <span>

#include "emulator/panel.h"

namespace ferry::emulator {

/// For each channel of a panel, the sums of its weights and of their magnitudes.
struct WeightSums {
  std::span<const std::int32_t> totals;
  std::span<const std::int32_t> magnitudes;
};

/// Gives `panel` the cheapest form of its channels' `requants` that is exact for every input.
void pack_requants(const isa::Compute& op, std::span<const isa::Requant> requants,
                   const WeightSums& weights, Products products, Panel& panel);

}  // namespace ferry::emulator
