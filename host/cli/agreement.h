#pragma once

#include <cstdint>
#include <span>

#include "api/classes.h"

// How far one run's outputs are from another's.

namespace ferry::cli {

struct Difference {
  double squared_error = 0;
  double squared_reference = 0;
  double largest = 0;

  void add(std::span<const float> values, std::span<const float> reference);

  /// The error's root mean square over the reference's.
  [[nodiscard]] double relative() const;
};

/// Kullback-Leibler divergence of one sample's probabilities from the reference's, in nats.
double divergence(const api::Scores& scores, std::span<const float> values,
                  std::span<const float> reference);

}  // namespace ferry::cli
