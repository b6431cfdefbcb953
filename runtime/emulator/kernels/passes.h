#pragma once

#include "emulator/kernels/gathers.h"
#include "emulator/kernels/lanewise.h"
#include "emulator/kernels/requantiser.h"
#include "emulator/kernels/winograd.h"

namespace ferry::emulator {

template <class Isa>
constexpr Passes passes_of() {
  return {.gather_bytes = Gathers<Isa>::template bytes<0>,
          .gather_signed_bytes = Gathers<Isa>::template bytes<kNarrowOrigin>,
          .gather_unsigned = Gathers<Isa>::template narrow<0>,
          .gather_narrow = Gathers<Isa>::template narrow<kNarrowOrigin>,
          .gather_wide = Gathers<Isa>::wide,
          .widen_weights = Gathers<Isa>::widen_weights,
          .depthwise = Lanewise<Isa>::depthwise,
          .sum_pool = Lanewise<Isa>::sum_pool,
          .max_pool = Lanewise<Isa>::max_pool,
          .transform_inputs = Winograd<Isa>::transform_inputs,
          .transform_sums = Winograd<Isa>::transform_sums,
          .saturate = Requantiser<Isa>::saturate,
          .multiply = Requantiser<Isa>::multiply,
          .look_up = Requantiser<Isa>::look_up,
          .scale = Requantiser<Isa>::scale,
          .store_narrow = Requantiser<Isa>::store_narrow,
          .store_wide = Requantiser<Isa>::store_wide};
}

}  // namespace ferry::emulator
