#include "emulator/task.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/assert.h"
#include "isa/geometry.h"

namespace ferry::emulator {
namespace {

/// Of wide codes, no sum of this many products passes 32 bits.
constexpr std::int64_t kPieceProducts = 512;

/// What a thread reuses from task to task.
struct Workspace {
  Room patch, residual, weights, offsets, terms, places, sums, carried, transformed, products, loud;
  std::vector<std::vector<Loud>> loud_by_chunk;
};

void gather(Gather kernel, const std::vector<Run>& runs, const JobMemory& memory,
            std::int64_t plane, void* to) {
  if (!runs.empty()) kernel(runs.data(), runs.data() + runs.size(), memory.maps, plane, to);
}

/// One plane, which the gathering has, without its padding.
void gather(Gather kernel, const Gathering& gathering, const JobMemory& memory, std::int64_t plane,
            void* to) {
  const auto after = std::ranges::upper_bound(gathering.bundles, plane, {}, &Bundle::first_plane);
  FERRY_ASSERT(after != gathering.bundles.begin());
  const Bundle& bundle = after[-1];
  FERRY_ASSERT(plane < bundle.first_plane + bundle.planes);
  gather(kernel, bundle.runs, memory, plane - bundle.first_plane, to);
}

/// Planes that lie a power of two apart would compete for the same few lines of the cache.
template <class Code>
std::int64_t in_odd_lines(std::int64_t codes) {
  constexpr std::int64_t kLine = sizeof(Sums) / sizeof(Code);
  return (divide_up(codes, kLine) | 1) * kLine;
}

class TaskRun {
 public:
  TaskRun(const Task& task, const Kernels& kernels, const JobMemory& memory, Workspace& room)
      : op_(task.computation->op),
        table_(task.computation->table),
        filter_(*task.computation->filter),
        band_(*task.band),
        panels_(task.panels),
        products_(*kernels.products),
        passes_(*kernels.passes),
        memory_(memory),
        room_(room),
        layout_(op_),
        output_(memory.arena + memory.offsets[task.computation->map - kGivenMaps] +
                band_.first_pixel * layout_.pixel_bytes),
        sums_(room.sums.take<Sums>(std::max(kWidestPanel * kChunk, band_.pixels))),
        residual_(op_.has_residual
                      ? room.residual.take<std::int16_t>(kWidestPanel * band_.pixels * kLanes)
                      : nullptr) {}

  void run() {
    switch (filter_.method) {
      case Method::bytes:
        convolve_bytes();
        break;
      case Method::quiet:
        if (!convolve_quietly()) convolve_shorts(passes_.gather_unsigned);
        break;
      case Method::shorts:
        convolve_shorts(gather_shorts(op_.input));
        break;
      case Method::winograd:
        convolve_tiles();
        break;
      case Method::depthwise:
        reduce_lanes([&](const Panel& panel, const Windows& windows, std::int64_t first_term) {
          const auto* weights = static_cast<const std::int16_t*>(panel.weights);
          passes_.depthwise(windows, weights + first_term * kLanes, sums_);
        });
        break;
      case Method::sum_pool:
      case Method::max_pool:
        reduce_lanes([&](const Panel& /*panel*/, const Windows& windows, std::int64_t /*first*/) {
          (filter_.method == Method::sum_pool ? passes_.sum_pool : passes_.max_pool)(windows,
                                                                                     sums_);
        });
        break;
    }
    if (op_.first_lane > 0 && panels_.data() == filter_.panels.data()) keep_lanes();
  }

 private:
  [[nodiscard]] Gather gather_shorts(const isa::View& view) const {
    return view.wide ? passes_.gather_wide : passes_.gather_narrow;
  }

  void gather_residuals(const Panel& panel) {
    for (std::int64_t i = 0; residual_ != nullptr && i < panel.planes; ++i) {
      gather(gather_shorts(op_.residual), band_.residual, memory_, panel.first_plane + i,
             residual_ + i * band_.pixels * kLanes);
    }
  }

  /// `count` pixels from `first` on, of the panel's plane `index`.
  void finish(const Panel& panel, std::int64_t index, std::int64_t first, std::int64_t count,
              Sums* sums, const std::int64_t* carried) const {
    const std::int64_t plane = panel.first_plane + index;
    const std::int16_t* residual =
        residual_ != nullptr ? residual_ + (index * band_.pixels + first) * kLanes : nullptr;
    filter_.finishers[plane - filter_.panels.front().first_plane].apply(
        passes_, op_, table_, {sums, count, residual}, carried,
        output_ + plane * layout_.plane_bytes + first * layout_.pixel_bytes);
  }

  /// Sums and finishes a panel, a chunk at a time. add(windows, their first term) fills sums_.
  template <class Add>
  void make(const Panel& panel, const Windows& all, std::int64_t piece_terms, const Add& add) {
    gather_residuals(panel);
    const std::int64_t count = panel.planes * kChunk * kLanes;
    std::int64_t* carried = panel.in_pieces ? room_.carried.take<std::int64_t>(count) : nullptr;
    for (std::int64_t first = 0; first < all.pixel_count; first += kChunk) {
      Windows windows = all;
      windows.pixels += first;
      windows.pixel_count = std::min(kChunk, all.pixel_count - first);
      if (carried != nullptr) {
        std::fill_n(carried, count, 0);
        for (; windows.term_count > piece_terms; windows.terms += piece_terms) {
          const std::int64_t left = std::exchange(windows.term_count, piece_terms);
          add(windows, windows.terms - all.terms);
          carry(panel, windows.pixel_count, carried);
          windows.term_count = left - piece_terms;
        }
      }
      add(windows, windows.terms - all.terms);
      for (std::int64_t i = 0; i < panel.planes; ++i) {
        finish(panel, i, first, windows.pixel_count, sums_ + i * kChunk,
               carried != nullptr ? carried + i * kChunk * kLanes : nullptr);
      }
    }
  }

  void carry(const Panel& panel, std::int64_t pixels, std::int64_t* carried) const {
    for (std::int64_t first = 0; first < panel.planes * kChunk; first += kChunk) {
      for (std::int64_t pixel = first; pixel < first + pixels; ++pixel) {
        for (int lane = 0; lane < kLanes; ++lane)
          carried[pixel * kLanes + lane] += sums_[pixel].lane[lane];
      }
    }
  }

  template <class Add>
  void reduce_lanes(const Add& add) {
    auto* patch = room_.patch.take<std::int16_t>(band_.patch_pixels * kLanes);
    gather(gather_shorts(op_.input), band_.input.padding, memory_, 0, patch);
    const Windows windows{patch, band_.corners.data(), band_.taps.data(), band_.pixels,
                          std::ssize(band_.taps)};
    for (const Panel& panel : panels_) {
      gather(gather_shorts(op_.input), band_.input, memory_, panel.first_plane, patch);
      make(panel, windows, kPieceProducts,
           [&](const Windows& some, std::int64_t first_term) { add(panel, some, first_term); });
    }
  }

  /// Input planes [first, end), `stride` codes apart, and where each of their terms starts.
  struct Patch {
    std::int64_t first, end, stride;
    const std::uint32_t* offsets;
    void* codes;

    [[nodiscard]] std::int64_t planes() const { return end - first; }
  };

  /// Of the planes that the task's panels read.
  Patch lay_out_patch(std::int64_t stride) {
    Patch patch{std::ssize(filter_.reads), 0, stride};
    for (const Panel& panel : panels_) {
      if (panel.terms.empty()) continue;
      patch.first = std::min(patch.first, panel.first_input);
      patch.end = std::max(patch.end, panel.end_input);
    }
    patch.first = std::min(patch.first, patch.end);
    auto* next = room_.offsets.take<std::uint32_t>(patch.planes() * terms_per_plane());
    patch.offsets = next;
    for (std::int64_t plane = 0; plane < patch.planes(); ++plane) {
      for (const std::uint32_t tap : band_.taps) {
        for (std::int64_t lane = 0; lane < kLanes; lane += kQuad)
          *next++ = plane * stride + tap + lane;
      }
    }
    return patch;
  }

  [[nodiscard]] std::int64_t terms_per_plane() const {
    return std::ssize(band_.taps) * kPlaneQuads;
  }

  template <class Code>
  Patch gather_patch(Gather kernel) {
    Patch patch = lay_out_patch(in_odd_lines<Code>(band_.patch_pixels * kLanes));
    Code* to = room_.patch.take<Code>(patch.planes() * patch.stride);
    patch.codes = to;
    for (std::int64_t plane = patch.first; plane < patch.end; ++plane, to += patch.stride) {
      if (!filter_.reads[plane]) continue;
      gather(kernel, band_.input.padding, memory_, 0, to);
      gather(kernel, band_.input, memory_, plane, to);
    }
    return patch;
  }

  Windows windows_of(const Panel& panel, const Patch& patch) {
    auto* terms = room_.terms.take<std::uint32_t>(std::ssize(panel.terms));
    const std::int64_t first = patch.first * terms_per_plane();
    std::ranges::transform(panel.terms, terms, [=](Term it) { return patch.offsets[it - first]; });
    return {patch.codes, band_.corners.data(), terms, std::ssize(band_.corners),
            std::ssize(panel.terms)};
  }

  /// Fetches what follows a panel's `weights`, while a kernel sums it `rows` pixels at a time.
  [[nodiscard]] Prefetch prefetch_after(const void* weights, const Panel& panel, int rows) const {
    const std::int64_t steps = divide_up(std::ssize(band_.corners), rows) * std::ssize(panel.terms);
    return {reinterpret_cast<std::uintptr_t>(weights) + panel.bytes,
            static_cast<std::uintptr_t>(divide_up(panel.bytes, std::max<std::int64_t>(steps, 1)))};
  }

  void convolve_bytes() {
    const Patch patch = gather_patch<std::uint8_t>(
        products_.signed_bytes ? passes_.gather_signed_bytes : passes_.gather_bytes);
    for (const Panel& panel : panels_) {
      Prefetch next = prefetch_after(panel.weights, panel, products_.rows);
      make(panel, windows_of(panel, patch), 0, [&](const Windows& some, std::int64_t /*first*/) {
        products_.of_bytes(some, panel.weights, panel.planes, next, sums_);
      });
    }
  }

  void convolve_shorts(Gather kernel) {
    const Patch patch = gather_patch<std::int16_t>(kernel);
    for (const Panel& panel : panels_) {
      const std::int64_t term_weights = panel.planes * kQuad * kLanes;
      auto* weights = room_.weights.take<std::int16_t>(std::ssize(panel.terms) * term_weights);
      passes_.widen_weights(static_cast<const std::int8_t*>(panel.weights), std::ssize(panel.terms),
                            panel.planes, weights);
      Prefetch next = prefetch_after(panel.weights, panel, products_.rows);
      make(panel, windows_of(panel, patch), kPieceProducts / kQuad,
           [&](const Windows& some, std::int64_t first) {
             products_.of_shorts(some, weights + first * term_weights, panel.planes, next, sums_);
           });
    }
  }

  /// Moves the patch's top bits to the chunks whose pixels read them. False, and the patch is
  /// spoilt, if adding them would take longer than a quiet kernel saves.
  bool take_loud(const Patch& patch) {
    // In quarters of a cycle: for a term of a pixel, and for a loud quad and each panel that adds
    // it.
    constexpr std::int64_t kSaved = 3, kToFind = 100, kToAdd = 16;
    std::int64_t saved = 0;
    for (const Panel& panel : panels_) saved += kSaved * band_.pixels * std::ssize(panel.terms);
    const std::int64_t most = saved / (kToFind + kToAdd * std::ssize(panels_));
    std::int64_t left = most / 8;  // The rest is given out plane by plane, so as to give up early.

    room_.loud_by_chunk.resize(
        std::max<std::size_t>(room_.loud_by_chunk.size(), divide_up(band_.pixels, kChunk)));
    for (std::vector<Loud>& chunk : room_.loud_by_chunk) chunk.clear();
    auto* found = room_.loud.take<Loud>(std::min(most, band_.patch_pixels * kPlaneQuads) + kLanes);
    for (std::int64_t plane = 0; plane < patch.planes(); ++plane) {
      left += (most - most / 8) / patch.planes();
      if (!filter_.reads[patch.first + plane]) continue;
      std::uint8_t* codes = static_cast<std::uint8_t*>(patch.codes) + plane * patch.stride;
      const std::int64_t count = products_.quiet->take_loud(codes, band_.patch_pixels, found, left);
      if (count > left) return false;
      for (const Loud& loud : std::span(found, count)) {
        const std::int32_t* range = &band_.first_reader[loud.quad / kPlaneQuads];
        for (const Reader& reader :
             std::span(band_.readers).subspan(range[0], range[1] - range[0])) {
          const std::int64_t term =
              plane * terms_per_plane() + reader.tap * kPlaneQuads + loud.quad % kPlaneQuads;
          room_.loud_by_chunk[reader.pixel / kChunk].push_back(
              {loud.bits, static_cast<Term>(term),
               static_cast<std::int32_t>(reader.pixel % kChunk)});
          if (--left < 0) return false;
        }
      }
    }
    return true;
  }

  bool convolve_quietly() {
    const QuietProducts& quiet = *products_.quiet;
    const Patch patch = gather_patch<std::uint8_t>(passes_.gather_bytes);
    if (!take_loud(patch)) return false;
    const std::int64_t first_term = patch.first * terms_per_plane(),
                       terms = patch.planes() * terms_per_plane();
    auto* places = room_.places.take<std::int32_t>(terms);
    for (const Panel& panel : panels_) {
      if (std::ssize(panel.terms) < terms) std::fill_n(places, terms, -1);
      for (std::int32_t place = 0; const Term term : panel.terms)
        places[term - first_term] = place++;
      const auto* weights = static_cast<const std::int8_t*>(panel.weights);
      Prefetch next = prefetch_after(weights, panel, quiet.rows);
      const std::vector<Loud>* loud = room_.loud_by_chunk.data();
      make(panel, windows_of(panel, patch), 0, [&](const Windows& some, std::int64_t /*first*/) {
        quiet.convolve(some, panel.paired, weights, next, sums_);
        quiet.add_loud(loud->data(), loud->data() + loud->size(), places, weights, sums_);
        ++loud;
      });
    }
    return true;
  }

  void convolve_tiles() {
    const std::int64_t count = std::ssize(band_.tiles);
    const Tiles tiles{band_.tiles.data(), count, band_.patch_width, op_.x.outputs};
    const Patch patch = lay_out_patch(count * kLanes);
    const std::int64_t product_codes = in_odd_lines<std::int16_t>(patch.planes() * patch.stride);
    auto* transformed = room_.transformed.take<std::int16_t>(kTileProducts * product_codes);
    auto* codes = room_.patch.take<std::int16_t>(band_.patch_pixels * kLanes);
    gather(passes_.gather_narrow, band_.input.padding, memory_, 0, codes);
    for (std::int64_t plane = 0; plane < patch.planes(); ++plane) {
      if (!filter_.reads[patch.first + plane]) continue;
      gather(passes_.gather_narrow, band_.input, memory_, patch.first + plane, codes);
      passes_.transform_inputs(tiles, codes, transformed + plane * patch.stride,
                               product_codes / kLanes);
    }

    Windows windows = windows_of(panels_.front(), patch);
    const std::int64_t stride = kWinogradPanels * count + 1;
    Sums* products = room_.products.take<Sums>(kTileProducts * stride);
    for (std::span<const Panel> left = panels_; !left.empty();) {
      const auto block = left.first(std::min<std::size_t>(kWinogradPanels, left.size()));
      left = left.subspan(block.size());
      const auto* weights = static_cast<const std::uint8_t*>(block.front().weights);
      for (std::int64_t product = 0; product < kTileProducts; ++product) {
        windows.patch = transformed + product * product_codes;
        for (Sums* to = products + product * stride; const Panel& panel : block) {
          Prefetch next = prefetch_after(weights, panel, products_.rows);
          products_.of_shorts(windows, weights, 1, next, to);
          weights += panel.bytes;
          to += count;
        }
      }
      for (std::int64_t i = 0; i < std::ssize(block); ++i) {
        passes_.transform_sums(tiles, products + i * count, stride, sums_);
        gather_residuals(block[i]);
        for (std::int64_t first = 0; first < band_.pixels; first += kChunk) {
          finish(block[i], 0, first, std::min(kChunk, band_.pixels - first), sums_ + first,
                 nullptr);
        }
      }
    }
  }

  /// The lanes before `first_lane` get what the output's words held.
  void keep_lanes() {
    auto* earlier = room_.patch.take<std::uint8_t>(band_.pixels * kLanes);
    for (std::int64_t byte = 0; byte < isa::planes_per_word(op_.output.wide); ++byte) {
      for (std::int64_t plane = 0; plane * kLanes < op_.first_lane; ++plane) {
        gather(passes_.gather_bytes, band_.kept.at(byte), memory_, plane, earlier);
        std::uint8_t* to = output_ + plane * layout_.plane_bytes + byte * kLanes;
        const std::int64_t lanes = std::min(kLanes, op_.first_lane - plane * kLanes);
        for (std::int64_t pixel = 0; pixel < band_.pixels; ++pixel) {
          std::memcpy(to + pixel * layout_.pixel_bytes, earlier + pixel * kLanes, lanes);
        }
      }
    }
  }

  const isa::Compute& op_;
  const Table& table_;
  const Filter& filter_;
  const Band& band_;
  std::span<const Panel> panels_;
  const Products& products_;
  const Passes& passes_;
  const JobMemory& memory_;
  Workspace& room_;
  MapLayout layout_;
  std::uint8_t* output_;  // The band's first pixel, in the first plane.
  Sums* sums_;
  std::int16_t* residual_;
};

}  // namespace

void run_task(const Task& task, const Kernels& kernels, const JobMemory& memory) {
  thread_local Workspace workspace;
  TaskRun(task, kernels, memory, workspace).run();
}

void deliver(const Delivery& delivery, const Kernels& kernels, const JobMemory& memory,
             std::uint8_t* output) {
  for (const Bundle& bundle : delivery.gathering.bundles) {
    for (std::int64_t plane = 0; plane < bundle.planes; ++plane) {
      gather(kernels.passes->gather_bytes, bundle.runs, memory, plane,
             output + delivery.offset + (bundle.first_plane + plane) * kLanes);
    }
  }
}

}  // namespace ferry::emulator
