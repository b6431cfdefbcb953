#include "emulator/compute.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "isa/geometry.h"

namespace ferry::emulator {
namespace {

using Row = std::array<std::uint32_t, kChunk>;

/// The byte offsets of some consecutive output pixels' operands, in each map's first plane.
struct Chunk {
  int pixels = 0;
  std::vector<std::uint32_t> inputs;  // [tap][kChunk]
  Row outputs;
  Row residuals;
};

/// Where each pixel's window starts in the input. A negative coordinate wraps to a large one.
struct Corners {
  Row offsets;
  Row y;
  Row x;
};

/// Stops well outside any input, so that no sum of two wraps back into one.
std::uint32_t coordinate(std::int64_t value) {
  return static_cast<std::uint32_t>(std::min<std::int64_t>(value, 1 << 20));
}

bool reads_padding(const isa::Axis& axis) {
  return axis.padding > 0 || isa::input_of(axis, axis.outputs - 1, axis.taps - 1) >= axis.inputs;
}

/// What a thread reuses from call to call.
struct Workspace {
  Chunk chunk;
  alignas(64) Sums low{};
  alignas(64) Sums high{};
};

class Computation {
 public:
  Computation(const isa::Compute& op, const Kernels& kernels, const isa::EngineShape& shape,
              const Store& store)
      : op_(op),
        kernels_(kernels),
        shape_(shape),
        memory_(store.codes),
        norms_(store.norms),
        pixels_(isa::pixel_count(op)),
        series_{.table = op.finish == isa::Finish::table
                             ? store.tables + op.table_slot * isa::kTableSegments
                             : nullptr,
                .rises_below = op.rises_below,
                .rises_above = op.rises_above,
                .residual_zero = static_cast<int>(op.residual_zero)} {}

  [[nodiscard]] std::int64_t input_planes() const {
    return isa::Blocks(op_, shape_).input_words * isa::planes_per_word(op_.input.wide);
  }

  void write_padding() const {
    for (std::int64_t plane = 0; plane < input_planes(); ++plane) {
      const std::int64_t byte = op_.input.wide && plane % 2 == 1 ? op_.pad_code >> 8 : op_.pad_code;
      const std::int64_t word = shape_.activation_words + plane * op_.input.plane_stride;
      std::memset(memory_ + word * shape_.lanes, static_cast<std::uint8_t>(byte), shape_.lanes);
    }
  }

  /// Takes the norms of one plane of the input, and of its padding.
  void measure(std::int64_t plane) const {
    const std::int64_t per_word = shape_.lanes / kernels_.panel;
    const auto measure_words = [&](std::int64_t first, std::int64_t count) {
      kernels_.measure(memory_ + first * shape_.lanes, count * per_word, norms_ + first * per_word);
    };
    measure_words(shape_.activation_words + plane * op_.input.plane_stride, 1);
    const std::int64_t run = op_.input.pixel_stride == 1 ? op_.x.inputs : 1;
    for (std::int64_t image = 0; image < op_.images; ++image) {
      for (std::int64_t y = 0; y < op_.y.inputs; ++y) {
        for (std::int64_t x = 0; x < op_.x.inputs; x += run) {
          measure_words(isa::address_of(op_.input, plane, image, y, x), run);
        }
      }
    }
  }

  [[nodiscard]] std::int64_t chunk_count() const { return divide_up(pixels_, kChunk); }

  /// Runs chunks [first, end) through `panels`. `next` is the panel that this thread may do after.
  void run(std::int64_t first, std::int64_t end, std::span<const Panel> panels,
           const Panel* next) const {
    thread_local const auto workspace = std::make_unique<Workspace>();
    Prefetch prefetch = prefetch_of(next);
    for (std::int64_t index = first; index < end; ++index) {
      locate(chunk_start(index), chunk_start(index + 1), workspace->chunk);
      for (const Panel& panel : panels) run_panel(panel, prefetch, *workspace);
    }
  }

 private:
  static Prefetch prefetch_of(const Panel* panel) {
    if (panel == nullptr) return {};
    const auto start = reinterpret_cast<std::uintptr_t>(panel->weights.data());
    return {start, start + panel->weights.size() * sizeof(Line)};
  }

  /// Even chunks, in multiples of every kernel's rows.
  [[nodiscard]] std::int64_t chunk_start(std::int64_t index) const {
    return std::min(pixels_, divide_up(pixels_, 6) * index / chunk_count() * 6);
  }

  void locate(std::int64_t first, std::int64_t end, Chunk& chunk) const {
    chunk.pixels = static_cast<int>(end - first);
    Corners corners;
    std::int64_t row = first / op_.x.outputs;
    for (std::int64_t slot = 0, x = first % op_.x.outputs; slot < chunk.pixels; x = 0, ++row) {
      const std::int64_t count = std::min(op_.x.outputs - x, chunk.pixels - slot);
      locate_in_row(row / op_.y.outputs, row % op_.y.outputs, x, count, slot, chunk, corners);
      slot += count;
    }
    locate_taps(corners, chunk);
  }

  /// Wraps, so that a corner in the padding plus a tap's step is still right.
  [[nodiscard]] std::uint32_t bytes_in(std::int64_t words) const {
    return static_cast<std::uint32_t>(words * shape_.lanes);
  }

  /// `count` pixels from (image, y, x) on become those from `slot` on in the chunk.
  void locate_in_row(std::int64_t image, std::int64_t y, std::int64_t x, std::int64_t count,
                     std::int64_t slot, Chunk& chunk, Corners& corners) const {
    const auto ramp = [&](Row& row, auto start, auto step) {
      auto value = static_cast<std::uint32_t>(start);
      for (std::uint32_t& entry : std::span(&row[slot], count)) entry = value, value += step;
    };
    const auto ramp_over = [&](Row& row, const isa::View& view, auto top, auto left, auto stride) {
      ramp(row, bytes_in(isa::address_of(view, 0, image, top, left)),
           bytes_in(stride * view.pixel_stride));
    };
    ramp_over(chunk.outputs, op_.output, y, x, 1);
    if (op_.has_residual) ramp_over(chunk.residuals, op_.residual, y, x, 1);

    const std::int64_t top = isa::input_of(op_.y, y, 0);
    const std::int64_t left = isa::input_of(op_.x, x, 0);
    ramp_over(corners.offsets, op_.input, top, left, op_.x.stride);
    if (!pads_) return;
    ramp(corners.y, coordinate(top), 0U);
    ramp(corners.x, coordinate(left), static_cast<std::uint32_t>(op_.x.stride));
  }

  void locate_taps(const Corners& corners, Chunk& chunk) const {
    chunk.inputs.resize(
        std::max<std::size_t>(chunk.inputs.size(), op_.y.taps * op_.x.taps * kChunk));
    const std::uint32_t padding = bytes_in(shape_.activation_words);
    const auto height = static_cast<std::uint32_t>(op_.y.inputs);
    const auto width = static_cast<std::uint32_t>(op_.x.inputs);
    const int pixels = chunk.pixels;
    std::uint32_t* __restrict to = chunk.inputs.data();
    for (std::int64_t ty = 0; ty < op_.y.taps; ++ty) {
      for (std::int64_t tx = 0; tx < op_.x.taps; ++tx, to += kChunk) {
        const std::uint32_t down = coordinate(ty * op_.y.dilation);
        const std::uint32_t right = coordinate(tx * op_.x.dilation);
        const std::uint32_t step =
            bytes_in(down * op_.input.row_stride + right * op_.input.pixel_stride);
        for (int i = 0; i < pixels; ++i) to[i] = corners.offsets[i] + step;
        if (!pads_) continue;
        for (int i = 0; i < pixels; ++i) {
          const bool inside = (corners.y[i] + down < height) & (corners.x[i] + right < width);
          to[i] = inside ? to[i] : padding;
        }
      }
    }
  }

  [[nodiscard]] std::int64_t high_bytes(const isa::View& view) const {
    return view.wide ? view.plane_stride * shape_.lanes : 0;
  }

  [[nodiscard]] std::int64_t word_bytes(const isa::View& view) const {
    return view.plane_stride * isa::planes_per_word(view.wide) * shape_.lanes;
  }

  /// The low bytes of the input's codes, or those `byte_offset` further on.
  [[nodiscard]] Gather gather_for(const Panel& panel, const Chunk& chunk,
                                  std::int64_t byte_offset) const {
    const bool own_lanes = panel.depthwise || op_.opcode != isa::Opcode::convolve;
    const std::int64_t start =
        panel.input_word * word_bytes(op_.input) + byte_offset + (own_lanes ? panel.lane : 0);
    return {.memory = memory_ + start,
            .offsets = chunk.inputs.data(),
            .norms = norms_ + (start >> panel_bits_),
            .word_bytes = word_bytes(op_.input),
            .taps = op_.y.taps * op_.x.taps,
            .pixels = chunk.pixels,
            .vectors = (panel.end_lane * kPanelVectors + kernels_.panel - 1) >> panel_bits_};
  }

  void add_up(const Panel& panel, const Gather& gather, Prefetch& prefetch, Sums& sums) const {
    switch (isa::reduction_of(op_)) {
      case isa::Reduction::weighted_sum:
      case isa::Reduction::own_weighted_sum:
        return panel.depthwise ? kernels_.convolve_depthwise(panel.filter.weights, gather, sums)
                               : kernels_.convolve(panel.filter, gather, prefetch, sums);
      case isa::Reduction::sum:
        return kernels_.sum_pool(gather, sums);
      case isa::Reduction::largest:
        return kernels_.max_pool(gather, high_bytes(op_.input), sums);
    }
  }

  void run_panel(const Panel& panel, Prefetch& prefetch, Workspace& workspace) const {
    const Chunk& chunk = workspace.chunk;
    const auto start_of = [&](const isa::View& view) {
      return memory_ + panel.word * word_bytes(view) + panel.lane;
    };
    const Scatter scatter{.memory = start_of(op_.output),
                          .offsets = chunk.outputs.data(),
                          .high_bytes = high_bytes(op_.output),
                          .residual = op_.has_residual ? start_of(op_.residual) : nullptr,
                          .residual_offsets = chunk.residuals.data(),
                          .residual_high_bytes = high_bytes(op_.residual),
                          .pixels = chunk.pixels,
                          .first_lane = panel.first_lane,
                          .end_lane = panel.end_lane,
                          .low = static_cast<int>(op_.low),
                          .high = static_cast<int>(op_.high),
                          .leaky = panel.leaky,
                          .series = op_.finish == isa::Finish::linear ? nullptr : &series_};
    if (panel.copies) return kernels_.copy_largest(gather_for(panel, chunk, 0), scatter);

    const bool two_sums = op_.input.wide && op_.opcode != isa::Opcode::max_pool;
    if (panel.end_lane > 0) {
      add_up(panel, gather_for(panel, chunk, 0), prefetch, workspace.low);
      if (two_sums) {
        add_up(panel, gather_for(panel, chunk, high_bytes(op_.input)), prefetch, workspace.high);
      }
    }
    const std::int32_t* high = two_sums ? workspace.high : nullptr;
    if (panel.narrow) return kernels_.requantize(*panel.narrow, workspace.low, scatter);
    if (panel.split) {
      const auto kernel =
          scatter.series != nullptr ? kernels_.requantize_series : kernels_.requantize_split;
      return kernel(*panel.split, workspace.low, high, scatter);
    }
    kernels_.requantize_wide(*panel.wide, workspace.low, high, scatter);
  }

  const isa::Compute& op_;
  const Kernels& kernels_;
  const isa::EngineShape& shape_;
  std::uint8_t* memory_;
  std::uint32_t* norms_;
  std::int64_t pixels_;
  Series series_;
  bool pads_ = reads_padding(op_.y) || reads_padding(op_.x);
  int panel_bits_ = std::countr_zero(static_cast<unsigned>(kernels_.panel));
};

}  // namespace

void run_compute(const isa::Compute& op, std::span<const Panel> panels, const Kernels& kernels,
                 const isa::EngineShape& shape, const Store& store, ThreadPool& pool) {
  const Computation computation(op, kernels, shape, store);
  computation.write_padding();
  const auto is_dense = [](const Panel& panel) { return !panel.segments.empty(); };
  if (kernels.measure != nullptr && std::ranges::any_of(panels, is_dense)) {
    pool.for_each(computation.input_planes(), [&](std::int64_t it) { computation.measure(it); });
  }
  const std::int64_t chunks = computation.chunk_count();

  // Threads divide whichever is larger, the pixels or the weights, so that only the smaller has to
  // stay in every core's cache.
  if (isa::pixel_count(op) >= op.channels) {
    pool.for_each(chunks,
                  [&](std::int64_t chunk) { computation.run(chunk, chunk + 1, panels, nullptr); });
    return;
  }
  const std::int64_t count = std::ssize(panels);
  const std::int64_t slices = std::min(chunks, divide_up(std::int64_t{pool.threads()}, count));
  pool.for_each(slices * count, [&](std::int64_t task) {
    const std::int64_t slice = task / count;
    const std::int64_t index = task % count;
    computation.run(chunks * slice / slices, chunks * (slice + 1) / slices,
                    panels.subspan(index, 1), index + 1 < count ? &panels[index + 1] : nullptr);
  });
}

}  // namespace ferry::emulator
