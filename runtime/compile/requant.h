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

  // For a product or a table, gain and bias give the first factor, or the table's input.
  double second_gain = 0;  // From the product, or the table's output, to steps of the output.
  double reach = 0;        // The largest input of the table that matters.
};

/// The nearest that the engine's fixed point comes. A gain of 1 copies codes exactly.
isa::Requant to_fixed_point(const Rescaling& real, const isa::Compute& op);

}  // namespace ferry::compile
