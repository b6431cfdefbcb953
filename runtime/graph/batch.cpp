#include "graph/batch.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"

namespace ferry::inline graph {

Shape batched(Shape shape, std::int64_t samples) {
  if (samples == 1) return shape;
  if (shape.empty() || shape.front() != 1) shape.insert(shape.begin(), 1);
  shape.front() = samples;
  return shape;
}

std::int64_t count_samples(const Value& input, const Shape& shape) {
  const std::int64_t samples = shape == input.shape || shape.empty() ? 1 : shape.front();
  if (samples < 0 || shape != batched(input.shape, samples)) {
    fail(ErrorCode::invalid_argument,
         "input \"{}\" takes {}, or a batch of those, but was given {}", input.name,
         shape_text(input.shape), shape_text(shape));
  }
  return samples;
}

std::int64_t count_samples(const Value& input, const Shape& shape, std::span<const float> values) {
  const std::int64_t samples = count_samples(input, shape);
  if (element_count(shape) != std::ssize(values)) {
    fail(ErrorCode::invalid_argument, "input \"{}\": the shape {} needs {} values, but has {}",
         input.name, shape_text(shape), element_count(shape), values.size());
  }
  // The device has no code for these, so they would pass as ordinary numbers.
  const auto odd = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (odd != values.end()) {
    fail(ErrorCode::invalid_argument, "input \"{}\": element {} is {}", input.name,
         odd - values.begin(), *odd);
  }
  return samples;
}

}  // namespace ferry::inline graph
