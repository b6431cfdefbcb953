#pragma once

#include <cstdint>
#include <span>

#include "graph/graph.h"

// Plain numbers: an output that is judged by its error alone.

namespace ferry::tasks {

/// How far some numbers are from their reference.
struct Difference {
  double squared_error = 0;
  double squared_reference = 0;
  double largest = 0;

  void add(float value, float reference);
  void add(std::span<const float> values, std::span<const float> reference);

  /// The error's root mean square over the reference's.
  [[nodiscard]] double relative() const;
};

/// A few channels may each have a unit of their own, so that a large one would hide another's
/// error.
struct Values {
  std::int64_t channels = 1;
  std::int64_t run = 1;  // Neighbouring elements of one channel.

  /// `by_channel` has one Difference for each channel.
  void add(std::span<const float> values, std::span<const float> reference,
           std::span<Difference> by_channel) const;
};

Values values_of(const Graph& graph, ValueId output);

}  // namespace ferry::tasks
