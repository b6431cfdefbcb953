#pragma once

#include <cmath>
#include <numeric>
#include <span>

// Embedding: an output that is compared with others by its direction.

namespace ferry::tasks {

struct Embedding {
  /// The cosine between the two.
  static double agreement(std::span<const float> values, std::span<const float> reference) {
    const auto dot = [](std::span<const float> a, std::span<const float> b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    const double ours = dot(values, values);
    const double theirs = dot(reference, reference);
    if (ours == 0 || theirs == 0) return ours == theirs ? 1 : 0;
    return dot(values, reference) / std::sqrt(ours * theirs);
  }
};

}  // namespace ferry::tasks
