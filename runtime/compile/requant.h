#pragma once

#include <cstdint>

#include "isa/description.h"

namespace ferry::compile {

/// One output channel in real numbers: slope(gain * (sum + offset) + bias) + residual_gain *
/// residual, in steps of the output.
struct Rescaling {
  double gain = 1;          // Not negative.
  std::int64_t offset = 0;  // Turns the engine's centred sum into one around the zero point.
  double bias = 0;
  double slope = 1;
  double residual_gain = 0;
  std::int64_t zero_point = 0;
};

/// The nearest that the engine's fixed point comes. A gain of 1 copies codes exactly.
isa::Requant to_fixed_point(const Rescaling& real, const isa::Compute& op);

}  // namespace ferry::compile
