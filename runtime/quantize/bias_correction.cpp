#include "quantize/bias_correction.h"

#include <algorithm>
#include <cmath>

#include "base/assert.h"
#include "quantize/encodings.h"
#include "quantize/filters.h"

namespace ferry::quantize {
namespace {

/// Along one axis, the inputs that each tap reads for some output.
using TapReads = std::vector<std::vector<std::int64_t>>;

struct Reads {
  Reads(const Graph& graph, const place::Layer& layer) {
    const Shape& in = graph.shape(layer.inputs.front());
    const Shape& out = graph.shape(layer.output);
    const auto* conv = std::get_if<Conv>(&layer.operation);
    const Window& window = conv ? conv->window : std::get<ConvTranspose>(layer.operation).window;
    const auto along = [&](const Slide& slide, std::size_t axis) {
      // A transposed window slides over the output, with a place for each input.
      const std::int64_t places = (conv ? out : in)[axis];
      const std::int64_t extent = (conv ? in : out)[axis];
      TapReads reads(slide.size);
      for (std::int64_t tap = 0; tap < slide.size; ++tap) {
        for (std::int64_t place = 0; place < places; ++place) {
          const std::int64_t at = place * slide.stride + tap * slide.dilation - slide.pad_before;
          if (at >= 0 && at < extent) reads[tap].push_back(conv ? at : place);
        }
      }
      return reads;
    };
    rows = along(window.y, 2);
    columns = along(window.x, 3);
    outputs = static_cast<double>(out[2] * out[3]);
  }

  TapReads rows;
  TapReads columns;
  double outputs = 1;
};

}  // namespace

std::vector<double> tap_means(const Graph& graph, const place::Layer& layer,
                              std::span<const float> input, ThreadPool& pool) {
  const Shape& shape = graph.shape(layer.inputs.front());
  FERRY_ASSERT(std::ssize(input) == element_count(shape));
  const Reads reads(graph, layer);
  const std::size_t taps = reads.rows.size() * reads.columns.size();
  std::vector<double> means(shape[1] * taps);
  pool.for_each(shape[1], [&](std::int64_t channel) {
    double* mean = &means[channel * taps];
    std::vector<float> by_column(shape[3]);
    for (const auto& rows : reads.rows) {
      std::ranges::fill(by_column, 0);
      for (const std::int64_t y : rows) {
        const float* row = &input[(channel * shape[2] + y) * shape[3]];
        for (std::int64_t x = 0; x < shape[3]; ++x) by_column[x] += row[x];
      }
      for (const auto& columns : reads.columns) {
        for (const std::int64_t x : columns) *mean += by_column[x];
        *mean++ /= reads.outputs;
      }
    }
  });
  return means;
}

std::vector<double> uniform_tap_means(const Graph& graph, const place::Layer& layer,
                                      std::span<const float> channel_means) {
  const Reads reads(graph, layer);
  std::vector<double> means;
  for (const float mean : channel_means) {
    for (const auto& rows : reads.rows) {
      for (const auto& columns : reads.columns) {
        means.push_back(mean * static_cast<double>(rows.size() * columns.size()) / reads.outputs);
      }
    }
  }
  return means;
}

std::vector<float> bias_correction(const Filters& filters, const Encoding& input,
                                   std::span<const double> means, ThreadPool& pool) {
  const Filters rounded = restore_filters(round_filters(filters, input, pool), input);
  const std::size_t size = filters.weights.size() / filters.outputs;
  FERRY_ASSERT(means.size() == size * filters.groups);
  std::vector<float> corrections;
  for (std::int64_t output = 0; output < filters.outputs; ++output) {
    const auto group = means.subspan(output / (filters.outputs / filters.groups) * size, size);
    double lost = 0;
    for (std::size_t i = 0, at = output * size; i < size; ++i, ++at) {
      lost += (filters.weights[at] - rounded.weights[at]) * group[i];
    }
    corrections.push_back(static_cast<float>(lost));
  }
  const float grid = grid_for(corrections, 9);
  for (float& correction : corrections) correction = std::rint(correction / grid) * grid + 0.F;
  return corrections;
}

}  // namespace ferry::quantize
