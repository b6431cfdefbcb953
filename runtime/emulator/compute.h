#pragma once

#include <span>

#include "base/thread_pool.h"
#include "emulator/panel.h"

namespace ferry::emulator {

/// Activation memory is followed by as many words again, of which an instruction fills one a plane
/// with its padding code. A tap outside the input reads those, so that kernels never test for it.
constexpr std::int64_t memory_bytes(const isa::EngineShape& shape) {
  return 2 * shape.activation_words * shape.lanes;
}

/// What a core keeps from one instruction to the next.
struct Store {
  std::uint8_t* codes;   // memory_bytes() of them.
  std::uint32_t* norms;  // Room for one for each kernels.panel codes.
  const std::int32_t* tables;
};

/// Runs a verified instruction.
void run_compute(const isa::Compute& op, std::span<const Panel> panels, const Kernels& kernels,
                 const isa::EngineShape& shape, const Store& store, ThreadPool& pool);

}  // namespace ferry::emulator
