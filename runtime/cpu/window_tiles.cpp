#include "cpu/window_tiles.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "base/integers.h"
#include "base/wide_vectors.h"
#include "cpu/weighted_sums.h"

namespace ferry::cpu {
namespace {

/// Rows of a map, or the same rows of several.
struct RowCopy {
  const float* from = nullptr;
  std::int64_t from_pitch = 0;
  float* to = nullptr;
  std::int64_t to_pitch = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// Copies `kCount` floats, from every `kStride`th. It reads nothing past the last of them.
template <int kStride, int kCount>
void copy_piece(const float* from, float* to) {
  if constexpr (kStride == 1 || kCount == 1) {
    std::memcpy(to, from, kCount * sizeof(float));
  } else {
    using Four = float __attribute__((vector_size(4 * sizeof(float))));
    static_assert(kStride == 2 && kCount % 4 == 0);
#pragma GCC unroll 2
    for (std::ptrdiff_t i = 0; i < kCount; i += 4) {
      Four front;
      Four back;
      std::memcpy(&front, from + 2 * i, sizeof front);
      std::memcpy(&back, from + 2 * i + 3, sizeof back);
      const Four picked = {front[0], front[2], back[1], back[3]};
      std::memcpy(to + i, &picked, sizeof picked);
    }
  }
}

/// Copies every `kStride`th float, `kPiece` at a time. Rows are often too short to repay a call or
/// a loop over their last few, so the last piece overlaps the one before.
template <int kStride, int kPiece = 8>
void copy_rows(const RowCopy& copy) {
  if constexpr (kPiece > 1) {
    if (copy.columns < kPiece) return copy_rows < kStride, kPiece == 8 ? 4 : 1 > (copy);
  }
  const auto [from, from_pitch, to, to_pitch, rows, columns] = copy;
  const std::int64_t last = columns - kPiece;
  for (std::int64_t row = 0; row < rows; ++row) {
    const float* const source = from + row * from_pitch;
    float* const target = to + row * to_pitch;
    for (std::int64_t at = 0; at < last; at += kPiece) {
      copy_piece<kStride, kPiece>(source + at * kStride, target + at);
    }
    copy_piece<kStride, kPiece>(source + last * kStride, target + last);
  }
}

void copy_rows(const RowCopy& copy, std::int64_t stride) {
  if (stride == 1) return copy_rows<1>(copy);
  if (stride == 2) return copy_rows<2>(copy);
  for (std::int64_t row = 0; row < copy.rows; ++row) {
    for (std::int64_t i = 0; i < copy.columns; ++i) {
      copy.to[row * copy.to_pitch + i] = copy.from[row * copy.from_pitch + i * stride];
    }
  }
}

}  // namespace

WindowTiles::Axis::Axis(const Slide& along, std::int64_t input_size, std::int64_t output_size)
    : slide(along),
      inputs(input_size),
      outputs(output_size),
      halo((slide.reach() - 1) / slide.stride) {
  for (std::int64_t tap = 0; tap < slide.size; ++tap) {
    const std::int64_t phase = tap * slide.dilation % slide.stride;
    if (std::ranges::count(phases, phase) == 0) phases.push_back(phase);
  }
}

void WindowTiles::Axis::cut(std::int64_t longest, std::int64_t multiple) {
  const std::int64_t parts = divide_up(outputs, std::max<std::int64_t>(longest, 1));
  tile_size = std::min(outputs, round_up(divide_up(outputs, parts), multiple));
  tiles = divide_up(outputs, tile_size);
}

WindowTiles::Axis::Inside WindowTiles::Axis::inside(std::int64_t start, std::int64_t size,
                                                    std::int64_t phase) const {
  const std::int64_t origin = start * slide.stride + phase - slide.pad_before;
  const auto places_below = [&](std::int64_t bound) {
    return bound > origin ? std::min(divide_up(bound - origin, slide.stride), size + halo) : 0;
  };
  const std::int64_t first = places_below(0);
  return {first, places_below(inputs) - first, origin + first * slide.stride};
}

bool WindowTiles::suit(const Window& window) {
  constexpr std::int64_t kLongestReach = 16;
  return std::max(window.y.reach(), window.x.reach()) <= kLongestReach;
}

WindowTiles::WindowTiles(const Window& window, const Shape& input, const Shape& output,
                         std::int64_t positions)
    : y_(window.y, input[2], output[2]),
      x_(window.x, input[3], output[3]),
      padded_(window.y.pad_before > 0 || window.y.pad_after > 0 || window.x.pad_before > 0 ||
              window.x.pad_after > 0) {
  if (window == Window{}) {  // A plane is then as good as one row.
    x_.inputs = x_.outputs = input[2] * input[3];
    y_.inputs = y_.outputs = 1;
  }
  x_.cut(positions + positions / 2, kWidestVector);  // Rather than leave a sliver of a row.
  // Between whole rows, the padding after one is also that before the next.
  const bool whole_rows = x_.tiles == 1 && window.x.stride == 1;
  const std::int64_t shared =
      whole_rows ? std::min({window.x.pad_before, window.x.pad_after, x_.halo}) : 0;
  row_pitch_ = x_.tile_size + x_.halo - shared;
  y_.cut(positions / x_.tile_size, 1);
  phase_pitch_ = (y_.tile_size + y_.halo) * row_pitch_ + shared;
  // An odd number of cache lines, so that channels do not compete for the same few sets.
  const std::int64_t floats = std::ssize(y_.phases) * std::ssize(x_.phases) * phase_pitch_;
  channel_pitch_ = (divide_up(floats, kWidestVector) | 1) * kWidestVector;
}

WindowTiles::Tile WindowTiles::operator[](std::int64_t index) const {
  const std::int64_t top = index / x_.tiles * y_.tile_size;
  const std::int64_t left = index % x_.tiles * x_.tile_size;
  const std::int64_t rows = std::min(y_.tile_size, y_.outputs - top);
  const std::int64_t columns = std::min(x_.tile_size, x_.outputs - left);
  return {top, left, rows, columns, (rows - 1) * row_pitch_ + columns, top * x_.outputs + left};
}

std::vector<std::int32_t> WindowTiles::offsets(std::int64_t channels) const {
  // The number of a tap's phase, and its place in that.
  const auto locate = [](const Axis& axis, std::int64_t tap) {
    const std::int64_t distance = tap * axis.slide.dilation;
    const auto phase = std::ranges::find(axis.phases, distance % axis.slide.stride);
    return std::pair(phase - axis.phases.begin(), distance / axis.slide.stride);
  };
  const std::int64_t taps = y_.slide.size * x_.slide.size;
  std::vector<std::int32_t> all(channels * taps);
  for (std::int64_t tap = 0; tap < taps; ++tap) {
    const auto [y_phase, row] = locate(y_, tap / x_.slide.size);
    const auto [x_phase, column] = locate(x_, tap % x_.slide.size);
    const std::int64_t offset =
        (y_phase * std::ssize(x_.phases) + x_phase) * phase_pitch_ + row * row_pitch_ + column;
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      all[channel * taps + tap] = static_cast<std::int32_t>(channel * channel_pitch_ + offset);
    }
  }
  return all;
}

WindowTiles::Room WindowTiles::make_room(std::int64_t channels, float padding,
                                         std::int64_t results) const {
  const std::int64_t inputs = channels * channel_pitch_ + kWidestVector;
  thread_local std::vector<float> buffer;
  buffer.resize(std::max<std::size_t>(buffer.size(), inputs + results + kWidestVector));
  void* start = buffer.data();
  std::size_t bytes = buffer.size() * sizeof(float);
  auto* const aligned =
      static_cast<float*>(std::align(kWidestVector * sizeof(float), 0, start, bytes));
  if (padded_) with_wide_vectors([=] { std::fill_n(aligned, inputs, padding); });
  return {aligned, aligned + inputs};
}

void WindowTiles::copy_inputs(const Tile& tile, const float* planes, std::int64_t channels,
                              float* to) const {
  const std::int64_t plane = y_.inputs * x_.inputs;
  for (const std::int64_t y_phase : y_.phases) {
    const Axis::Inside rows = y_.inside(tile.top, tile.rows, y_phase);
    for (const std::int64_t x_phase : x_.phases) {
      const Axis::Inside columns = x_.inside(tile.left, tile.columns, x_phase);
      float* const phase = std::exchange(to, to + phase_pitch_);
      if (rows.count == 0 || columns.count == 0) continue;
      with_wide_vectors([&] {
        for (std::int64_t channel = 0; channel < channels; ++channel) {
          copy_rows(
              {.from = planes + channel * plane + rows.input * x_.inputs + columns.input,
               .from_pitch = y_.slide.stride * x_.inputs,
               .to = phase + channel * channel_pitch_ + rows.first * row_pitch_ + columns.first,
               .to_pitch = row_pitch_,
               .rows = rows.count,
               .columns = columns.count},
              x_.slide.stride);
        }
      });
    }
  }
}

void WindowTiles::copy_results(const Tile& tile, const float* results, float* plane) const {
  with_wide_vectors([&] {
    copy_rows<1>(
        {results, row_pitch_, plane + tile.first_output, x_.outputs, tile.rows, tile.columns});
  });
}

}  // namespace ferry::cpu
