#pragma once

#include <cstdint>
#include <string>

#include "compile/plan.h"

namespace ferry::execute {

/// The host memory that a plan takes, known from its sizes alone.
struct MemoryNeeds {
  std::int64_t weights = 0;
  std::int64_t per_sample = 0;  // For each sample in flight.
  std::string largest_layer;
  std::int64_t largest_layer_bytes = 0;

  [[nodiscard]] std::int64_t total(std::int64_t samples) const;
};

/// Emulated card memory is host memory, and XRT shadows each buffer on the host, so device memory
/// always counts. `constant_copies` is how many times the host holds the packed weights.
MemoryNeeds memory_needs_of(const compile::Plan& plan, std::int64_t constant_copies);

/// How much is in flight: each worker takes one batch at a time through the whole plan.
struct Concurrency {
  std::int64_t batch = 1;
  std::int64_t workers = 1;
};

/// Gives up workers, and then batch size unless `batch_is_fixed`, until `wanted` fits in `limit`.
/// Throws limit_exceeded, naming the largest layer, if it never does.
Concurrency fit_in_memory(const MemoryNeeds& memory, Concurrency wanted, bool batch_is_fixed,
                          std::uint64_t limit);

}  // namespace ferry::execute
