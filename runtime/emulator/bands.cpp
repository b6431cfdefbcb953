#include "emulator/bands.h"

#include <algorithm>
#include <numeric>

#include "isa/geometry.h"

namespace ferry::emulator {
namespace {

// A convolution's patch stays in the second-level cache. A lanewise one takes one plane at a time,
// in the first.
constexpr std::int64_t kPatchBytes = 128 << 10;
constexpr std::int64_t kLanewisePatchBytes = 24 << 10;
constexpr std::int64_t kWinogradPatchBytes = 300 << 10;
constexpr std::int64_t kMostPixels = 1024;

/// With fewer, a convolution would wait for its weights.
constexpr std::int64_t kFewestPixels = 60;
constexpr std::int64_t kFewestTiles = 12;

/// Of one plane of a patch.
constexpr std::int64_t pixel_bytes(Method method) {
  return method == Method::bytes || method == Method::quiet ? kLanes : 2 * kLanes;
}

/// Outputs [first, first + count) along one axis.
struct Outputs {
  std::int64_t first = 0;
  std::int64_t count = 1;
};

/// A patch holds an axis as the input has it. If that would be mostly gaps, it has each output's
/// taps side by side instead.
struct PatchAxis {
  PatchAxis(const isa::Axis& axis, std::int64_t outputs)
      : stride(axis.stride),
        dilation(axis.dilation),
        extent((outputs - 1) * stride + (axis.taps - 1) * dilation + 1),
        unrolled(outputs * axis.taps < extent) {
    if (unrolled) stride = axis.taps, dilation = 1, extent = outputs * axis.taps;
  }

  std::int64_t stride, dilation, extent;
  bool unrolled;
};

std::vector<std::int64_t> inputs_of(const isa::Axis& axis, const Outputs& outputs) {
  const PatchAxis patch(axis, outputs.count);
  std::vector<std::int64_t> inputs(patch.extent);
  for (std::int64_t i = 0; i < patch.extent; ++i) {
    const std::int64_t input =
        patch.unrolled ? isa::input_of(axis, outputs.first + i / axis.taps, i % axis.taps)
                       : isa::input_of(axis, outputs.first, 0) + i;
    inputs[i] = input >= 0 && input < axis.inputs ? input : kPadding;
  }
  return inputs;
}

std::vector<std::int64_t> each_of(const Outputs& outputs) {
  std::vector<std::int64_t> all(outputs.count);
  std::iota(all.begin(), all.end(), outputs.first);
  return all;
}

/// `parts` nearly equal pieces, or as many as there can be, that start at multiples of `unit`.
std::vector<Outputs> divide(std::int64_t count, std::int64_t parts, std::int64_t unit = 1) {
  const std::int64_t units = divide_up(count, unit);
  parts = std::min(parts, units);
  std::vector<Outputs> pieces;
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::int64_t first = units * part / parts * unit;
    pieces.push_back({first, std::min(count, units * (part + 1) / parts * unit) - first});
  }
  return pieces;
}

/// The largest number up to `most` that `fits`, or else 1.
template <class Fits>
std::int64_t largest_that(std::int64_t most, const Fits& fits) {
  std::int64_t count = 1;
  while (count < most && fits(count + 1)) ++count;
  return count;
}

std::int64_t transformed_row_bytes(const isa::Compute& op, std::int64_t planes) {
  return divide_up(op.x.outputs, kTileOutputs) * kTileProducts * planes *
         pixel_bytes(Method::winograd);
}

class Cutter {
 public:
  Cutter(const isa::Compute& op, const Filter& filter, const Origins& origins, std::int64_t memory,
         BandShapes& shapes)
      : op_(op), filter_(filter), origins_(origins), memory_(memory), shapes_(shapes) {}

  [[nodiscard]] std::vector<Band> cut(std::int64_t shares) const {
    // A band's outputs are consecutive: whole images, whole rows of one, or a part of one row.
    const std::int64_t height = op_.y.outputs, width = op_.x.outputs;
    const auto parts = [&](std::int64_t count, const auto& fits, std::int64_t outer) {
      const std::int64_t least = divide_up(count, largest_that(count, fits));
      return round_up(least, shares / std::gcd(shares, outer));
    };
    std::vector<Outputs> images = divide(op_.images, op_.images), rows{{0, height}},
                         columns{{0, width}};
    if (filter_.method == Method::winograd) {
      const std::int64_t row_bytes = transformed_row_bytes(op_, std::ssize(filter_.reads));
      const auto fit = [&](std::int64_t n) { return n * row_bytes <= kWinogradPatchBytes; };
      rows = divide(height, parts(divide_up(height, kTileOutputs), fit, op_.images), kTileOutputs);
    } else if (op_.images >= shares && fits(1, height, width)) {
      const auto fit = [&](std::int64_t n) { return fits(n, height, width); };
      images = divide(op_.images, parts(op_.images, fit, 1));
    } else if (fits(1, 1, width)) {
      rows = divide(height,
                    parts(
                        height, [&](std::int64_t n) { return fits(1, n, width); }, op_.images));
    } else {
      rows = divide(height, height);
      const auto fit = [&](std::int64_t n) { return fits(1, 1, n); };
      columns = divide(width, parts(width, fit, op_.images * height));
    }
    std::vector<Band> bands;
    for (const Outputs& group : images) {
      for (const Outputs& y : rows) {
        for (const Outputs& x : columns) bands.push_back(band_of(group, y, x));
      }
    }
    return bands;
  }

 private:
  [[nodiscard]] bool fits(std::int64_t images, std::int64_t rows, std::int64_t columns) const {
    const std::int64_t pixels = images * rows * columns;
    if (pixels > kMostPixels) return false;
    const std::int64_t patch =
        images * PatchAxis(op_.y, rows).extent * PatchAxis(op_.x, columns).extent;
    // A large window must still serve several pixels.
    if (patch <= 4 * op_.y.taps * op_.x.taps && images == 1) return true;
    const std::int64_t bytes = patch * pixel_bytes(filter_.method);
    if (filter_.is_lanewise()) return bytes <= kLanewisePatchBytes;
    return pixels <= kFewestPixels || bytes * planes_read_ <= kPatchBytes;
  }

  [[nodiscard]] Band band_of(const Outputs& images, const Outputs& y, const Outputs& x) const {
    const std::int64_t unit = filter_.method == Method::winograd ? kTileOutputs : 1;
    const Grid patch{images.first, images.count,
                     inputs_of(op_.y, {y.first, round_up(y.count, unit)}),
                     inputs_of(op_.x, {x.first, round_up(x.count, unit)})};
    Band band{.first_pixel = (images.first * op_.y.outputs + y.first) * op_.x.outputs + x.first,
              .pixels = images.count * y.count * x.count,
              .shape = &shape_of(patch, y.count, x.count),
              .input = origins_.gathering(op_.input, memory_, patch, filter_.reads)};
    band.input.padding = padding_of(patch, op_.pad_code);

    const Grid outputs{images.first, images.count, each_of(y), each_of(x)};
    if (op_.has_residual) {
      band.residual = origins_.gathering(op_.residual, memory_, outputs,
                                         std::vector(MapLayout(op_).planes, true));
    }
    isa::View bytes = op_.output;
    bytes.wide = false;
    for (std::int64_t byte = 0; op_.first_lane > 0 && byte < isa::planes_per_word(op_.output.wide);
         ++byte, bytes.address += bytes.plane_stride) {
      band.kept.at(byte) = origins_.gathering(bytes, memory_, outputs,
                                              std::vector(divide_up(op_.first_lane, kLanes), true));
    }
    return band;
  }

  [[nodiscard]] const BandShape& shape_of(const Grid& patch, std::int64_t rows,
                                          std::int64_t columns) const {
    const auto [entry, is_new] = shapes_.try_emplace(
        {static_cast<std::int64_t>(filter_.method), patch.images, rows, columns, op_.y.taps,
         op_.y.stride, op_.y.dilation, op_.x.taps, op_.x.stride, op_.x.dilation});
    BandShape& shape = entry->second;
    if (!is_new) return shape;
    shape = {columns, std::ssize(patch.x), patch.pixels()};
    if (filter_.method == Method::winograd) {
      add_tiles(shape, rows, columns);
    } else {
      add_windows(shape, patch.images, rows, columns);
    }
    return shape;
  }

  void add_windows(BandShape& shape, std::int64_t images, std::int64_t rows,
                   std::int64_t columns) const {
    const PatchAxis down(op_.y, rows), across(op_.x, columns);
    const auto offset = [&](std::int64_t y, std::int64_t x) {
      return static_cast<std::uint32_t>((y * across.extent + x) * kLanes);
    };

    for (std::int64_t image = 0; image < images; ++image) {
      for (std::int64_t y = 0; y < rows; ++y) {
        for (std::int64_t x = 0; x < columns; ++x) {
          shape.corners.push_back(offset(image * down.extent + y * down.stride, x * across.stride));
        }
      }
    }
    for (std::int64_t y = 0; y < op_.y.taps; ++y) {
      for (std::int64_t x = 0; x < op_.x.taps; ++x) {
        shape.taps.push_back(offset(y * down.dilation, x * across.dilation));
      }
    }
    if (filter_.method == Method::depthwise) shape.taps.resize(round_up(shape.taps.size(), 2));
    if (filter_.method == Method::quiet) add_readers(shape);
  }

  static void add_readers(BandShape& shape) {
    std::vector<std::int32_t>& first = shape.first_reader;
    first.resize(shape.patch_pixels + 1);
    for (const std::uint32_t corner : shape.corners) {
      for (const std::uint32_t tap : shape.taps) ++first[(corner + tap) / kLanes];
    }
    std::partial_sum(first.begin(), first.end(), first.begin());
    shape.readers.resize(first.back());
    for (std::size_t pixel = 0; pixel < shape.corners.size(); ++pixel) {
      for (std::size_t tap = 0; tap < shape.taps.size(); ++tap) {
        shape.readers[--first[(shape.corners[pixel] + shape.taps[tap]) / kLanes]] = {
            static_cast<std::uint16_t>(pixel), static_cast<std::uint16_t>(tap)};
      }
    }
  }

  static void add_tiles(BandShape& shape, std::int64_t rows, std::int64_t columns) {
    const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
    for (std::int64_t y = 0; y < rows; y += kTileOutputs) {
      for (std::int64_t x = 0; x < columns; x += kTileOutputs) {
        shape.corners.push_back(shape.tiles.size() * kLanes);
        shape.tiles.push_back({narrow(y * shape.patch_width + x), narrow(y * columns + x),
                               narrow(std::min(kTileOutputs, rows - y)),
                               narrow(std::min(kTileOutputs, columns - x))});
      }
    }
    shape.taps = {0};
  }

  const isa::Compute& op_;
  const Filter& filter_;
  const Origins& origins_;
  std::int64_t memory_;
  BandShapes& shapes_;
  std::int64_t planes_read_ = std::count(filter_.reads.begin(), filter_.reads.end(), true);
};

}  // namespace

bool suits_winograd(const isa::Compute& op, const isa::EngineShape& shape) {
  const auto is_plain = [](const isa::Axis& it) {
    return it.taps == 3 && it.stride == 1 && it.dilation == 1;
  };
  if (op.opcode != isa::Opcode::convolve || op.input.wide || !is_plain(op.y) || !is_plain(op.x)) {
    return false;
  }
  const std::int64_t tiles =
      divide_up(op.y.outputs, kTileOutputs) * divide_up(op.x.outputs, kTileOutputs);
  const bool are_half_full = 2 * op.y.outputs * op.x.outputs >= tiles * kTileOutputs * kTileOutputs;
  const std::int64_t planes = isa::Blocks(op, shape).input_words * shape.lanes / kLanes;
  return tiles >= kFewestTiles && are_half_full &&
         transformed_row_bytes(op, planes) <= 4 * kWinogradPatchBytes;
}

std::vector<Band> cut_into_bands(const isa::Compute& op, const Filter& filter, std::int64_t shares,
                                 const Origins& origins, std::int64_t memory, BandShapes& shapes) {
  return Cutter(op, filter, origins, memory, shapes).cut(shares);
}

}  // namespace ferry::emulator
