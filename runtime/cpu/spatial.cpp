#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/integers.h"
#include "cpu/kernels.h"
#include "graph/windows.h"

namespace ferry::cpu {
namespace {

/// The elements first, first + step, ... that a window covers.
struct Covered {
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t count = 0;
};

/// For each place of a window, its taps that fall in [low, high).
std::vector<Covered> cover(const Slide& slide, std::int64_t places, std::int64_t low,
                           std::int64_t high) {
  std::vector<Covered> covered;
  for (std::int64_t place = 0; place < places; ++place) {
    const std::int64_t start = place * slide.stride - slide.pad_before;
    const auto taps_below = [&](std::int64_t bound) {
      return bound > start ? std::min(divide_up(bound - start, slide.dilation), slide.size) : 0;
    };
    const std::int64_t skipped = taps_below(low);
    covered.push_back(
        {start + skipped * slide.dilation, slide.dilation, taps_below(high) - skipped});
  }
  return covered;
}

/// Sets each output to `pixel(input plane, row, column)`.
template <class Pixel>
void for_each_pixel(In x, Out y, ThreadPool& pool, const Pixel& pixel) {
  pool.for_each(x.shape[0] * x.shape[1], [&](std::int64_t plane) {
    const float* from = &x.elements[plane * x.shape[2] * x.shape[3]];
    float* to = &y.elements[plane * y.shape[2] * y.shape[3]];
    for (std::int64_t row = 0; row < y.shape[2]; ++row) {
      for (std::int64_t column = 0; column < y.shape[3]; ++column) *to++ = pixel(from, row, column);
    }
  });
}

template <class T, class Combine>
T fold_window(const float* plane, std::int64_t width, const Covered& rows, const Covered& columns,
              T result, Combine combine) {
  for (std::int64_t i = 0; i < rows.count; ++i) {
    const std::int64_t start = (rows.first + i * rows.step) * width + columns.first;
    for (std::int64_t j = 0; j < columns.count; ++j) {
      result = combine(result, plane[start + j * columns.step]);
    }
  }
  return result;
}

struct Tap {
  std::int64_t source = 0;
  float weight = 0;
};

/// The inputs along one axis that make an output.
using Blend = std::vector<Tap>;

/// Keys's cubic convolution kernel.
double cubic(double distance, double a) {
  return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                       : ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a;
}

/// `stretch` widens the filter.
Blend blend_at(const Resize& op, double place, double stretch, std::int64_t input) {
  const bool linear = op.kind == Resize::Kind::linear;
  const double radius = linear ? 1 : 2;
  const auto reach = static_cast<std::int64_t>(std::ceil(radius * stretch));
  const auto below = static_cast<std::int64_t>(std::floor(place));
  Blend blend;
  double total = 0;
  for (std::int64_t source = below - reach + 1; source <= below + reach; ++source) {
    const std::int64_t inside = std::clamp<std::int64_t>(source, 0, input - 1);
    const double distance = std::abs(static_cast<double>(source) - place) / stretch;
    if (distance > radius || (op.exclude_outside && inside != source)) continue;
    const double weight = linear ? 1 - distance : cubic(distance, op.cubic_coefficient);
    blend.push_back({inside, static_cast<float>(weight)});
    total += weight;
  }
  if ((op.antialias || op.exclude_outside) && total != 0) {
    for (Tap& tap : blend) tap.weight = static_cast<float>(tap.weight / total);
  }
  return blend;
}

std::vector<Blend> blends(const Resize& op, const Sampling& axis, std::int64_t input) {
  std::vector<Blend> all(axis.size);
  for (std::int64_t index = 0; index < axis.size; ++index) {
    if (op.kind == Resize::Kind::nearest) {
      all[index] = {{nearest_source(axis, index, input), 1}};
    } else {
      all[index] = blend_at(op, static_cast<double>(index) * axis.step + axis.offset,
                            op.antialias ? std::max(axis.step, 1.0) : 1, input);
    }
  }
  return all;
}

}  // namespace

void compute(const MaxPool& op, In x, Out y, ThreadPool& pool) {
  const auto rows = cover(op.window.y, y.shape[2], 0, x.shape[2]);
  const auto columns = cover(op.window.x, y.shape[3], 0, x.shape[3]);
  for_each_pixel(x, y, pool, [&](const float* plane, std::int64_t row, std::int64_t column) {
    return fold_window(plane, x.shape[3], rows[row], columns[column],
                       std::numeric_limits<float>::lowest(),
                       [](float a, float b) { return std::max(a, b); });
  });
}

void compute(const MaxPoolIndices& op, In x, Out y, ThreadPool& pool) {
  const std::int64_t height = x.shape[2];
  const std::int64_t width = x.shape[3];
  const auto rows = cover(op.window.y, y.shape[2], 0, height);
  const auto columns = cover(op.window.x, y.shape[3], 0, width);
  for_each_pixel(x, y, pool, [&](const float* plane, std::int64_t row, std::int64_t column) {
    const float* best =
        fold_window(plane, width, rows[row], columns[column], static_cast<const float*>(nullptr),
                    [](const float* peak, const float& next) {
                      return peak == nullptr || next > *peak ? &next : peak;
                    });
    const std::int64_t at = best != nullptr ? best - plane : 0;
    return static_cast<float>(plane - x.elements.data() +
                              (op.column_major ? at % width * height + at / width : at));
  });
}

void compute(const AveragePool& op, In x, Out y, ThreadPool& pool) {
  const AveragePool::Margins& margins = op.counted_padding;
  const auto rows = cover(op.window.y, y.shape[2], 0, x.shape[2]);
  const auto columns = cover(op.window.x, y.shape[3], 0, x.shape[3]);
  const auto high = cover(op.window.y, y.shape[2], -margins.top, x.shape[2] + margins.bottom);
  const auto wide = cover(op.window.x, y.shape[3], -margins.left, x.shape[3] + margins.right);
  for_each_pixel(x, y, pool, [&](const float* plane, std::int64_t row, std::int64_t column) {
    const double sum = fold_window(plane, x.shape[3], rows[row], columns[column], 0.0, std::plus());
    const std::int64_t taps = std::max<std::int64_t>(high[row].count * wide[column].count, 1);
    return static_cast<float>(sum / static_cast<double>(taps));
  });
}

void compute(const Resize& op, In x, Out y, ThreadPool& pool) {
  const std::vector<Blend> rows = blends(op, op.y, x.shape[2]);
  const std::vector<Blend> columns = blends(op, op.x, x.shape[3]);
  for_each_pixel(x, y, pool, [&](const float* plane, std::int64_t row, std::int64_t column) {
    float sum = 0;
    for (const Tap& down : rows[row]) {
      const float* line = plane + down.source * x.shape[3];
      float line_sum = 0;
      for (const Tap& across : columns[column]) line_sum += across.weight * line[across.source];
      sum += down.weight * line_sum;
    }
    return sum;
  });
}

}  // namespace ferry::cpu
