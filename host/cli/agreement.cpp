#include "cli/agreement.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace ferry::cli {

void Difference::add(std::span<const float> values, std::span<const float> reference) {
  for (std::size_t i = 0; i < reference.size(); ++i) {
    const double error = static_cast<double>(values[i]) - reference[i];
    squared_error += error * error;
    squared_reference += static_cast<double>(reference[i]) * reference[i];
    largest = std::max(largest, std::abs(error));
  }
}

double Difference::relative() const {
  if (squared_error == 0) return 0;
  return squared_reference == 0 ? 1 : std::sqrt(squared_error / squared_reference);
}

double divergence(const api::Scores& scores, std::span<const float> values,
                  std::span<const float> reference) {
  constexpr double kSmallest = 1e-12;
  std::vector<double> probability(scores.classes);
  for (const Prediction& one : scores.best(values, scores.classes)) {
    probability[one.index] = std::max<double>(one.score, kSmallest);
  }
  double sum = 0;
  for (const Prediction& one : scores.best(reference, scores.classes)) {
    if (one.score > kSmallest) sum += one.score * std::log(one.score / probability[one.index]);
  }
  return std::max(sum, 0.0);
}

}  // namespace ferry::cli
