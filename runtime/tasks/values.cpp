#include "tasks/values.h"

#include <algorithm>
#include <cmath>

#include "base/assert.h"

namespace ferry::tasks {

void Difference::add(float value, float reference) {
  const double error = static_cast<double>(value) - reference;
  squared_error += error * error;
  squared_reference += static_cast<double>(reference) * reference;
  largest = std::max(largest, std::abs(error));
}

void Difference::add(std::span<const float> values, std::span<const float> reference) {
  FERRY_ASSERT(values.size() == reference.size());
  for (std::size_t i = 0; i < reference.size(); ++i) add(values[i], reference[i]);
}

double Difference::relative() const {
  if (squared_error == 0) return 0;
  return squared_reference == 0 ? 1 : std::sqrt(squared_error / squared_reference);
}

void Values::add(std::span<const float> values, std::span<const float> reference,
                 std::span<Difference> by_channel) const {
  FERRY_ASSERT(values.size() == reference.size() && std::ssize(by_channel) == channels);
  for (std::int64_t i = 0; i < std::ssize(reference); ++i) {
    by_channel[i / run % channels].add(values[i], reference[i]);
  }
}

Values values_of(const Graph& graph, ValueId output) {
  // More than these are features, of which some are always nearly idle.
  constexpr std::int64_t kMostUnits = 16;
  const Shape& shape = graph.shape(output);
  if (shape.size() < 2) return {};
  const bool channels_last = shape.back() > 1 && shape.back() < shape[1];
  if (channels_last && shape.back() <= kMostUnits) return {.channels = shape.back()};
  if (shape[1] > kMostUnits) return {};
  return {.channels = shape[1], .run = element_count(std::span(shape).subspan(2))};
}

}  // namespace ferry::tasks
