#pragma once

#include <cstdint>

#include "emulator/plan.h"

namespace ferry::emulator {

/// Where one job's maps are.
struct JobMemory {
  const std::uint8_t* const* maps;
  std::uint8_t* arena;
  const std::int64_t* offsets;  // In the arena, from the first computed map on.
};

void run_task(const Task& task, const Kernels& kernels, const JobMemory& memory);
void deliver(const Delivery& delivery, const Kernels& kernels, const JobMemory& memory,
             std::uint8_t* output);

}  // namespace ferry::emulator
