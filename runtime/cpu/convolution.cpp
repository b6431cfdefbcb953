#include <algorithm>
#include <vector>

#include "base/integers.h"
#include "cpu/blas.h"
#include "cpu/kernels.h"
#include "graph/affine.h"

namespace ferry::cpu {
namespace {

/// Along one axis, the outputs that one tap feeds and the inputs that it reads for them.
struct Line {
  std::int64_t output = 0;
  std::int64_t output_step = 1;
  std::int64_t input = 0;
  std::int64_t input_step = 1;
  std::int64_t count = 0;

  /// The part whose outputs are in [first, end).
  [[nodiscard]] Line within(std::int64_t first, std::int64_t end) const {
    const std::int64_t skipped = first > output ? divide_up(first - output, output_step) : 0;
    const std::int64_t kept = end > output ? divide_up(end - output, output_step) : 0;
    return {output + skipped * output_step, output_step, input + skipped * input_step, input_step,
            std::max<std::int64_t>(std::min(count, kept) - skipped, 0)};
  }

  [[nodiscard]] Line reversed() const { return {input, input_step, output, output_step, count}; }
};

/// A Line for each tap. A transposed convolution is a convolution with the two sides exchanged.
std::vector<Line> lines(const Slide& slide, std::int64_t input, std::int64_t output,
                        bool transposed) {
  if (transposed) std::swap(input, output);
  std::vector<Line> taps;
  for (std::int64_t tap = 0; tap < slide.size; ++tap) {
    const Line unclipped{tap * slide.dilation - slide.pad_before, slide.stride, 0, 1, output};
    const Line line = unclipped.within(0, input);
    taps.push_back(transposed ? line : line.reversed());
  }
  return taps;
}

/// Pixels [top, bottom) x [left, right): whole rows, or a part of one, so they are contiguous.
struct Tile {
  std::int64_t top = 0;
  std::int64_t bottom = 0;
  std::int64_t left = 0;
  std::int64_t right = 0;

  [[nodiscard]] std::int64_t pixels() const { return (bottom - top) * (right - left); }
};

class Convolution {
 public:
  Convolution(const Window& window, const Filters& filters, bool transposed, In x, Out y)
      : filters_(filters),
        x_(x),
        y_(y),
        rows_(lines(window.y, x.shape[2], y.shape[2], transposed)),
        columns_(lines(window.x, x.shape[3], y.shape[3], transposed)),
        group_inputs_(x.shape[1] / filters.groups),
        group_outputs_(filters.outputs / filters.groups),
        depth_(group_inputs_ * window.y.size * window.x.size),
        input_plane_(x.shape[2] * x.shape[3]),
        output_plane_(y.shape[2] * y.shape[3]),
        pointwise_(window == Window{}) {}

  /// Work is divided by the layer's shape alone, so sums do not depend on the number of threads.
  void run(ThreadPool& pool) const {
    if (is_depthwise()) {
      pool.for_each(y_.shape[0] * filters_.outputs, [&](std::int64_t i) { sum_directly(i); });
      return;
    }
    const std::vector<Tile> tiles = cut_tiles(y_.shape, depth_);
    const std::int64_t blocks = divide_up(group_outputs_, kBlockOutputs);
    const std::int64_t pieces = blocks * std::ssize(tiles);
    pool.for_each(y_.shape[0] * filters_.groups * pieces, [&](std::int64_t i) {
      multiply(i / pieces, i % blocks * kBlockOutputs, tiles[i % pieces / blocks]);
    });
  }

  /// For a transposed convolution: each input meets each weight once, whatever the stride.
  void run_by_inputs(ThreadPool& pool) const {
    if (is_depthwise()) return run(pool);
    const std::int64_t taps = depth_ / group_inputs_;
    const std::int64_t outputs = std::min(divide_up(kBlockOutputs, taps), group_outputs_);
    const std::int64_t blocks = divide_up(group_outputs_, outputs);
    const std::vector<Tile> tiles = cut_tiles(x_.shape, outputs * taps);
    pool.for_each(y_.shape[0] * filters_.groups * blocks, [&](std::int64_t i) {
      const std::int64_t first = i % blocks * outputs;
      scatter(i / blocks, first, std::min(outputs, group_outputs_ - first), tiles);
    });
  }

 private:
  static constexpr std::int64_t kFewOutputs = 4;  // Too few to repay gathering patches.
  static constexpr std::int64_t kBlockOutputs = 256;
  static constexpr std::int64_t kPatchFloats = 1 << 19;

  [[nodiscard]] bool is_depthwise() const {
    return group_inputs_ == 1 && group_outputs_ < kFewOutputs;
  }

  /// For a matrix with `depth` numbers for each pixel of a tile.
  static std::vector<Tile> cut_tiles(const Shape& map, std::int64_t depth) {
    const std::int64_t height = map[2];
    const std::int64_t width = map[3];
    const std::int64_t pixels = std::clamp<std::int64_t>(kPatchFloats / depth, 16, 1024);
    const std::int64_t most_rows = std::max<std::int64_t>(pixels / width, 1);
    const std::int64_t rows = divide_up(height, divide_up(height, most_rows));
    std::vector<Tile> tiles;
    for (std::int64_t top = 0; top < height; top += rows) {
      for (std::int64_t left = 0; left < width; left += pixels) {
        tiles.push_back({top, std::min(top + rows, height), left, std::min(left + pixels, width)});
      }
    }
    return tiles;
  }

  /// Calls `combine(output, input)` for each pixel of `tile` that one tap links to `plane`.
  template <class Combine>
  void for_tap(const Line& row, const Line& column, const float* plane, const Tile& tile,
               float* tile_start, Combine combine) const {
    for (std::int64_t i = 0; i < row.count && column.count > 0; ++i) {
      const float* from = plane + (row.input + i * row.input_step) * x_.shape[3] + column.input;
      const std::int64_t tile_row = row.output + i * row.output_step - tile.top;
      float* to = tile_start + tile_row * (tile.right - tile.left) + (column.output - tile.left);
      if (column.input_step == 1 && column.output_step == 1) {
        for (std::int64_t j = 0; j < column.count; ++j) combine(to[j], from[j]);
      } else {
        for (std::int64_t j = 0; j < column.count; ++j) {
          combine(to[j * column.output_step], from[j * column.input_step]);
        }
      }
    }
  }

  /// A column for each pixel of the tile, holding the inputs in the order of a filter's weights.
  [[nodiscard]] Matrix<const float> gather_patches(const float* planes, const Tile& tile) const {
    thread_local std::vector<float> patches;
    patches.assign(depth_ * tile.pixels(), 0.0F);
    const std::int64_t taps = depth_ / group_inputs_;
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const Line row = rows_[tap / std::ssize(columns_)].within(tile.top, tile.bottom);
      const Line column = columns_[tap % std::ssize(columns_)].within(tile.left, tile.right);
      for (std::int64_t channel = 0; channel < group_inputs_; ++channel) {
        for_tap(row, column, planes + channel * input_plane_, tile,
                patches.data() + (channel * taps + tap) * tile.pixels(),
                [](float& to, float from) { to = from; });
      }
    }
    return {patches.data(), depth_, tile.pixels()};
  }

  /// One tile of one block of a group's outputs. `group` counts through all the images.
  void multiply(std::int64_t group, std::int64_t first_output, const Tile& tile) const {
    const std::int64_t outputs = std::min(kBlockOutputs, group_outputs_ - first_output);
    const std::int64_t filter = group % filters_.groups * group_outputs_ + first_output;
    const std::int64_t first_pixel = tile.top * y_.shape[3] + tile.left;
    const float* planes = &x_.elements[group * group_inputs_ * input_plane_];
    float* sums =
        &y_.elements[(group * group_outputs_ + first_output) * output_plane_ + first_pixel];
    for (std::int64_t i = 0; i < outputs; ++i) {
      std::fill_n(sums + i * output_plane_, tile.pixels(), filters_.bias[filter + i]);
    }
    const Matrix<const float> patches =
        pointwise_ ? Matrix<const float>{planes + first_pixel, depth_, tile.pixels(), input_plane_}
                   : gather_patches(planes, tile);
    add_product({&filters_.weights[filter * depth_], outputs, depth_}, patches,
                {sums, outputs, tile.pixels(), output_plane_});
  }

  /// Whole planes of some of a group's outputs, from each tile of its inputs in turn.
  void scatter(std::int64_t group, std::int64_t first_output, std::int64_t outputs,
               const std::vector<Tile>& tiles) const {
    const std::int64_t taps = depth_ / group_inputs_;
    const std::int64_t filter = group % filters_.groups * group_outputs_ + first_output;
    float* sums = &y_.elements[(group * group_outputs_ + first_output) * output_plane_];
    std::vector<float> weights;  // [outputs][taps][inputs]
    for (std::int64_t i = 0; i < outputs; ++i) {
      std::fill_n(sums + i * output_plane_, output_plane_, filters_.bias[filter + i]);
      const auto by_tap =
          transposed(filters_.weights.span().subspan((filter + i) * depth_, depth_), group_inputs_);
      weights.insert(weights.end(), by_tap.begin(), by_tap.end());
    }

    const float* planes = &x_.elements[group * group_inputs_ * input_plane_];
    std::vector<float> products;
    for (const Tile& tile : tiles) {
      products.assign(outputs * taps * tile.pixels(), 0.0F);
      add_product(
          {weights.data(), outputs * taps, group_inputs_},
          {planes + tile.top * x_.shape[3] + tile.left, group_inputs_, tile.pixels(), input_plane_},
          {products.data(), outputs * taps, tile.pixels()});
      for (std::int64_t i = 0; i < outputs * taps; ++i) {
        add_tap(i % taps, &products[i * tile.pixels()], tile, sums + i / taps * output_plane_);
      }
    }
  }

  /// Adds one tap's products, for a tile of inputs, to the outputs that they feed.
  void add_tap(std::int64_t tap, const float* products, const Tile& tile, float* plane) const {
    const auto from_inputs = [](const Line& line, std::int64_t first, std::int64_t end) {
      return line.reversed().within(first, end).reversed();
    };
    const Line row = from_inputs(rows_[tap / std::ssize(columns_)], tile.top, tile.bottom);
    const Line column = from_inputs(columns_[tap % std::ssize(columns_)], tile.left, tile.right);
    for (std::int64_t i = 0; i < row.count && column.count > 0; ++i) {
      const float* from = products + (row.input + i - tile.top) * (tile.right - tile.left) +
                          (column.input - tile.left);
      float* to = plane + (row.output + i * row.output_step) * y_.shape[3] + column.output;
      for (std::int64_t j = 0; j < column.count; ++j) to[j * column.output_step] += from[j];
    }
  }

  /// One output plane of a depthwise layer. `plane` counts through all the images.
  void sum_directly(std::int64_t plane) const {
    const std::int64_t filter = plane % filters_.outputs;
    const float* input = &x_.elements[plane / group_outputs_ * input_plane_];
    const float* weights = &filters_.weights[filter * depth_];
    float* sums = &y_.elements[plane * output_plane_];
    std::fill_n(sums, output_plane_, filters_.bias[filter]);
    for (const Line& row : rows_) {
      for (const Line& column : columns_) {
        for_tap(row, column, input, {0, y_.shape[2], 0, y_.shape[3]}, sums,
                [weight = *weights++](float& sum, float value) { sum += weight * value; });
      }
    }
  }

  const Filters& filters_;
  In x_;
  Out y_;
  std::vector<Line> rows_;
  std::vector<Line> columns_;
  std::int64_t group_inputs_;
  std::int64_t group_outputs_;
  std::int64_t depth_;  // Weights in a filter.
  std::int64_t input_plane_;
  std::int64_t output_plane_;
  bool pointwise_;  // The input is its own matrix of patches.
};

}  // namespace

void compute(const Conv& op, In x, Out y, ThreadPool& pool) {
  Convolution(op.window, op.filters, false, x, y).run(pool);
}

void compute(const ConvTranspose& op, In x, Out y, ThreadPool& pool) {
  Convolution(op.window, op.filters, true, x, y).run_by_inputs(pool);
}

void compute_by_outputs(const ConvTranspose& op, In x, Out y, ThreadPool& pool) {
  Convolution(op.window, op.filters, true, x, y).run(pool);
}

}  // namespace ferry::cpu
