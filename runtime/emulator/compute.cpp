#include "emulator/compute.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "isa/geometry.h"

namespace ferry::emulator {
namespace {

/// The byte offsets of some consecutive output pixels' operands, in each map's first plane.
struct Chunk {
  int pixels = 0;
  std::vector<std::uint32_t> inputs;  // [tap][kChunk]
  std::array<std::uint32_t, kChunk> outputs;
  std::array<std::uint32_t, kChunk> residuals;
};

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
        pixels_(isa::pixel_count(op)) {}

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
    chunk.inputs.resize(
        std::max<std::size_t>(chunk.inputs.size(), op_.y.taps * op_.x.taps * kChunk));
    std::int64_t row = first / op_.x.outputs;
    for (std::int64_t done = 0, x = first % op_.x.outputs; done < chunk.pixels; x = 0, ++row) {
      const std::int64_t count = std::min(op_.x.outputs - x, chunk.pixels - done);
      locate_in_row(row / op_.y.outputs, row % op_.y.outputs, x, count, done, chunk);
      done += count;
    }
  }

  /// `count` pixels from (image, y, x) on become those from `slot` on in the chunk.
  void locate_in_row(std::int64_t image, std::int64_t y, std::int64_t x, std::int64_t count,
                     std::int64_t slot, Chunk& chunk) const {
    const auto bytes = [&](std::int64_t words) {
      return static_cast<std::uint32_t>(words * shape_.lanes);
    };
    const auto ramp = [&](std::uint32_t* to, std::int64_t word, std::int64_t stride) {
      const std::uint32_t step = bytes(stride);
      std::uint32_t offset = bytes(word);
      for (std::uint32_t& entry : std::span(to, count)) entry = offset, offset += step;
    };
    ramp(&chunk.outputs[slot], isa::address_of(op_.output, 0, image, y, x),
         op_.output.pixel_stride);
    if (op_.add_residual) {
      ramp(&chunk.residuals[slot], isa::address_of(op_.residual, 0, image, y, x),
           op_.residual.pixel_stride);
    }

    const std::uint32_t padding = bytes(shape_.activation_words);
    std::uint32_t* to = &chunk.inputs[slot];
    for (std::int64_t ty = 0; ty < op_.y.taps; ++ty) {
      const std::int64_t in_y = isa::input_of(op_.y, y, ty);
      for (std::int64_t tx = 0; tx < op_.x.taps; ++tx, to += kChunk) {
        if (in_y < 0 || in_y >= op_.y.inputs) {
          std::fill_n(to, count, padding);
          continue;
        }
        const auto in_x = [&](std::int64_t i) { return isa::input_of(op_.x, x + i, tx); };
        ramp(to, isa::address_of(op_.input, 0, image, in_y, in_x(0)),
             op_.x.stride * op_.input.pixel_stride);
        for (std::int64_t i = 0; i < count && in_x(i) < 0; ++i) to[i] = padding;
        for (std::int64_t i = count - 1; i >= 0 && in_x(i) >= op_.x.inputs; --i) to[i] = padding;
      }
    }
  }

  [[nodiscard]] std::int64_t high_bytes(const isa::View& view) const {
    return view.wide ? view.plane_stride * shape_.lanes : 0;
  }

  [[nodiscard]] std::int64_t word_bytes(const isa::View& view) const {
    return view.plane_stride * isa::planes_per_word(view.wide) * shape_.lanes;
  }

  /// Sums the low bytes of the input's codes, or those `byte_offset` further on.
  void add_up(const Panel& panel, const Chunk& chunk, std::int64_t byte_offset, Prefetch& prefetch,
              Sums& sums) const {
    const std::int64_t start = panel.input_word * word_bytes(op_.input) + byte_offset;
    Gather gather{memory_ + start,       chunk.inputs.data(),     norms_ + start / kernels_.panel,
                  word_bytes(op_.input), op_.y.taps * op_.x.taps, chunk.pixels};
    if (op_.opcode == isa::Opcode::convolve && !panel.depthwise) {
      return kernels_.convolve(panel.filter, gather, prefetch, sums);
    }
    gather.memory += panel.lane;
    if (panel.depthwise) return kernels_.convolve_depthwise(panel.filter.weights, gather, sums);
    if (op_.opcode == isa::Opcode::sum_pool) return kernels_.sum_pool(gather, sums);
    kernels_.max_pool(gather, high_bytes(op_.input), sums);
  }

  void run_panel(const Panel& panel, Prefetch& prefetch, Workspace& workspace) const {
    const Chunk& chunk = workspace.chunk;
    const bool two_sums = op_.input.wide && op_.opcode != isa::Opcode::max_pool;
    if (panel.end_lane > 0) {
      add_up(panel, chunk, 0, prefetch, workspace.low);
      if (two_sums) add_up(panel, chunk, high_bytes(op_.input), prefetch, workspace.high);
    }

    const auto start_of = [&](const isa::View& view) {
      return memory_ + panel.word * word_bytes(view) + panel.lane;
    };
    const Scatter scatter{.memory = start_of(op_.output),
                          .offsets = chunk.outputs.data(),
                          .high_bytes = high_bytes(op_.output),
                          .residual = op_.add_residual ? start_of(op_.residual) : nullptr,
                          .residual_offsets = chunk.residuals.data(),
                          .residual_high_bytes = high_bytes(op_.residual),
                          .pixels = chunk.pixels,
                          .first_lane = panel.first_lane,
                          .end_lane = panel.end_lane,
                          .low = static_cast<int>(op_.low),
                          .high = static_cast<int>(op_.high),
                          .leaky = panel.leaky};
    if (panel.narrow) return kernels_.requantize(*panel.narrow, workspace.low, scatter);
    kernels_.requantize_wide(*panel.wide, workspace.low, two_sums ? workspace.high : nullptr,
                             scatter);
  }

  const isa::Compute& op_;
  const Kernels& kernels_;
  const isa::EngineShape& shape_;
  std::uint8_t* memory_;
  std::uint32_t* norms_;
  std::int64_t pixels_;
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
