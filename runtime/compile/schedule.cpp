// Turns a lowered stage into instructions: tiles, addresses and transfers.

#include <algorithm>
#include <numeric>

#include "base/assert.h"
#include "base/integers.h"
#include "compile/allocation.h"
#include "compile/plan.h"
#include "isa/geometry.h"
#include "isa/hazards.h"
#include "isa/verifier.h"

namespace ferry::compile {
namespace {

constexpr std::int64_t kGroupImages = 4;

/// The indexes first + i * step for i < count.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 1;
  std::int64_t step = 1;
};

/// The part of a feature map that one instruction reads or writes.
struct Box {
  ValueId value;
  Range words;  // Of channels.
  Range y;
  Range x;
};

struct Images {
  std::int64_t in_batch;
  std::int64_t in_group;
  std::int64_t count;
};

/// What a mapping's outputs `tile` read of an axis of `extent` inputs, and the axis over just that.
/// With `sparse`, inputs that every tap steps over are left out.
std::pair<Range, isa::Axis> reach_of(const AxisMapping& mapping, const Range& tile,
                                     std::int64_t extent, bool sparse) {
  const std::int64_t stride = tile.count > 1 ? mapping.stride : 0;
  const std::int64_t dilation = mapping.taps > 1 ? mapping.dilation : 0;
  const std::int64_t step = sparse ? std::max<std::int64_t>(1, std::gcd(stride, dilation)) : 1;
  const std::int64_t start = tile.first * mapping.stride - mapping.padding;
  const std::int64_t end =
      std::min(extent, start + (tile.count - 1) * stride + (mapping.taps - 1) * dilation + 1);
  const std::int64_t padding = divide_up(std::max<std::int64_t>(0, -start), step);
  const std::int64_t first = start + padding * step;
  if (first >= end) {  // Nothing but padding.
    return {{}, {.inputs = 1, .outputs = tile.count, .taps = mapping.taps, .padding = 1}};
  }
  const std::int64_t inputs = divide_up(end - first, step);
  return {{.first = first, .count = inputs, .step = step},
          {.inputs = inputs,
           .outputs = tile.count,
           .taps = mapping.taps,
           .stride = stride / step,
           .dilation = dilation / step,
           .padding = padding}};
}

/// The most inputs that reach_of() gives for any tile of `outputs`.
std::int64_t most_inputs(AxisMapping mapping, std::int64_t outputs, std::int64_t extent,
                         bool sparse) {
  mapping.padding = 0;
  return reach_of(mapping, {0, outputs}, extent, sparse).first.count;
}

/// The largest n in [1, most] for which `fits`, or 0; `fits` holds up to some n and not beyond.
template <class Predicate>
std::int64_t largest_fitting(std::int64_t most, const Predicate& fits) {
  std::int64_t least = 0;
  while (least < most) {
    const std::int64_t middle = (least + most + 1) / 2;
    fits(middle) ? least = middle : most = middle - 1;
  }
  return least;
}

/// Layers go one image at a time for as long as a pass over the array outlasts a tile's fetch.
Grouping choose_grouping(const Lowering& lowering, const isa::EngineShape& shape,
                         std::int64_t images) {
  Grouping grouping{std::min(images, kGroupImages)};
  if (grouping.images == 1) return grouping;
  const std::int64_t enough_pixels = 2 * shape.lanes * shape.columns / isa::kBeatBytes;
  for (std::size_t index = 0; index < lowering.layers.size(); ++index) {
    const MapShape& map = lowering.maps.at(lowering.layers[index].output);
    if (map.height * map.width >= enough_pixels) grouping.solo_layers = index + 1;
  }
  return grouping;
}

class Scheduler {
 public:
  Scheduler(const Plan& plan, const DeviceStage& stage, std::int64_t images)
      : shape_(plan.shape),
        lowering_(*stage.lowering),
        grouping_(choose_grouping(lowering_, shape_, images)),
        staging_words_(staging_needed(*plan.graph)),
        allocations_(allocate_maps(stage, grouping_, shape_.lanes,
                                   shape_.activation_words - staging_words_)) {
    result_.program.sizes = {stage.constants_bytes, checked_multiply(stage.input_bytes, images),
                             checked_multiply(stage.output_bytes, images),
                             round_up(allocations_.scratch_words * shape_.lanes, isa::kBeatBytes)};
    const std::span<const LoweredLayer> layers = lowering_.layers;
    for (std::int64_t first = 0; first < images; first += grouping_.images) {
      const std::int64_t count = std::min(grouping_.images, images - first);
      for (std::int64_t image = 0; image < count; ++image) {
        add_layers(layers.first(grouping_.solo_layers), {first + image, image, 1});
      }
      add_layers(layers.subspan(grouping_.solo_layers), {first, 0, count});
    }
  }

  Schedule finish() && {
    isa::add_waits(result_.program.instructions, shape_);
    isa::verify(result_.program, shape_);
    return std::move(result_);
  }

 private:
  /// Maps that live off the chip pass through the top quarter of activation memory, or through more
  /// of it if one pixel of some layer needs that.
  [[nodiscard]] std::int64_t staging_needed(const Graph& graph) const {
    std::int64_t words = shape_.activation_words / 4;
    for (const LoweredLayer& layer : lowering_.layers) {
      for (const Part& part : layer.parts) {
        words = std::max(words, tile_words(layer, part, 1, 1, [](ValueId) { return true; }));
      }
      if (words > shape_.activation_words) {
        fail(
            ErrorCode::limit_exceeded,
            "one pixel of layer \"{}\" needs {} words of activation memory, and the engine has {}\n"
            "use an overlay with more memory",
            layer.head(graph).name, words, shape_.activation_words);
      }
    }
    return words;
  }

  /// The most words that a tile holds of the maps for which `counts`.
  template <class Predicate>
  [[nodiscard]] std::int64_t tile_words(const LoweredLayer& layer, const Part& part,
                                        std::int64_t rows, std::int64_t columns,
                                        const Predicate& counts) const {
    const isa::Blocks blocks(part.op, shape_);
    const MapShape& input = lowering_.maps.at(part.input);
    const auto words = [&](ValueId value, std::int64_t per_plane_set) {
      return counts(value) ? per_plane_set * isa::planes_per_word(lowering_.maps.at(value).wide)
                           : 0;
    };
    const std::int64_t outputs = blocks.output_words * rows * columns;
    return words(part.input, blocks.input_words * most_inputs(part.y, rows, input.height, true) *
                                 most_inputs(part.x, columns, input.width, columns == 1)) +
           words(layer.output, outputs) + (layer.residual ? words(*layer.residual, outputs) : 0);
  }

  void add_layers(std::span<const LoweredLayer> layers, const Images& images) {
    for (const LoweredLayer& layer : layers) {
      for (const Part& part : layer.parts) add_part(layer, part, images);
      result_.nodes.resize(result_.program.instructions.size(), layer.nodes.front());
    }
  }

  void add_part(const LoweredLayer& layer, const Part& part, const Images& images) {
    const auto staged_words = [&](std::int64_t rows, std::int64_t columns) {
      return tile_words(layer, part, rows, columns, [&](ValueId value) {
        return allocations_.of.at(value).region.has_value();
      });
    };
    const bool staged = staged_words(1, 1) > 0;
    const bool reusable_weights = isa::Blocks(part.op, shape_).bytes <= shape_.weight_bytes;
    if (!staged &&
        (reusable_weights || images.count * part.y.count * part.x.count <= shape_.accumulators)) {
      return add_tile(layer, part, images, {0, part.y.count}, {0, part.x.count});
    }

    // Two tiles in the staging area overlap transfers with work. More pixels than accumulators
    // would gain nothing, and delay the first tile.
    const auto fits = [&](std::int64_t rows, std::int64_t columns) {
      return rows * columns <= shape_.accumulators &&
             2 * staged_words(rows, columns) <= staging_words_;
    };
    std::int64_t columns = part.x.count;
    std::int64_t rows =
        largest_fitting(part.y.count, [&](std::int64_t n) { return fits(n, columns); });
    if (rows == 0) {
      rows = 1;
      columns = std::max<std::int64_t>(
          1, largest_fitting(columns, [&](std::int64_t n) { return fits(1, n); }));
    }
    for (std::int64_t image = 0; image < images.count; ++image) {
      for_each_tile(part.y.count, rows, [&](const Range& y) {
        for_each_tile(part.x.count, columns, [&](const Range& x) {
          // A tile's boxes are neighbours, so that the last cannot wrap around onto the first.
          if (staging_used_ + staged_words(y.count, x.count) > staging_words_) staging_used_ = 0;
          add_tile(layer, part, {images.in_batch + image, images.in_group + image, 1}, y, x);
        });
      });
    }
  }

  /// Even tiles, since a short last one could not hide its weights' fetch.
  template <class Visitor>
  static void for_each_tile(std::int64_t extent, std::int64_t most, const Visitor& visit) {
    const std::int64_t tiles = divide_up(extent, most);
    for (std::int64_t tile = 0; tile < tiles; ++tile) {
      const std::int64_t first = extent * tile / tiles;
      visit(Range{first, extent * (tile + 1) / tiles - first});
    }
  }

  void add_tile(const LoweredLayer& layer, const Part& part, const Images& images, const Range& y,
                const Range& x) {
    isa::Compute op = part.op;
    const isa::Blocks blocks(op, shape_);
    const MapShape& map = lowering_.maps.at(part.input);
    op.images = images.count;

    // Skipping columns would cut bursts to one word, so only the narrowest tiles do it.
    Box input{part.input, {part.input_word, blocks.input_words}};
    std::tie(input.y, op.y) = reach_of(part.y, y, map.height, true);
    std::tie(input.x, op.x) = reach_of(part.x, x, map.width, x.count == 1);
    op.input = view_of(input, images);
    transfer(isa::Opcode::load, input, images, op.input);

    Box output{layer.output,
               {part.output_word, blocks.output_words},
               {part.y.first + y.first * part.y.step, y.count, part.y.step},
               {part.x.first + x.first * part.x.step, x.count, part.x.step}};
    if (layer.residual) {
      const Box residual{*layer.residual, output.words, output.y, output.x};
      op.residual = view_of(residual, images);
      transfer(isa::Opcode::load, residual, images, op.residual);
    }
    op.output = view_of(output, images);
    if (op.first_lane > 0) {
      const Box kept_lanes{output.value, {output.words.first, 1}, output.y, output.x};
      transfer(isa::Opcode::load, kept_lanes, images, op.output);
    }
    result_.program.instructions.emplace_back(op);
    transfer(isa::Opcode::store, output, images, op.output);
  }

  /// A box where it lives, on the chip or not.
  [[nodiscard]] isa::View allocated_view(const Box& box, const Images& images) const {
    const Allocation& allocation = allocations_.of.at(box.value);
    const MapShape& map = lowering_.maps.at(box.value);
    const bool whole_batch = allocation.region && allocation.region != isa::Region::scratch;
    isa::View view{.address = allocation.address,
                   .pixel_stride = 1,
                   .row_stride = map.width,
                   .image_stride = allocation.image_stride,
                   .plane_stride = map.height * map.width,
                   .wide = map.wide};
    view.address =
        isa::address_of(view, box.words.first * isa::planes_per_word(map.wide),
                        whole_batch ? images.in_batch : images.in_group, box.y.first, box.x.first);
    view.pixel_stride *= box.x.count > 1 ? box.x.step : 1;
    view.row_stride *= box.y.count > 1 ? box.y.step : 1;
    return view;
  }

  /// A box on the chip: where it is allocated, or in newly taken words of the staging area.
  isa::View view_of(const Box& box, const Images& images) {
    const isa::View allocated = allocated_view(box, images);
    if (!allocations_.of.at(box.value).region) return allocated;
    const std::int64_t pixels = box.y.count * box.x.count;
    const std::int64_t address = shape_.activation_words - staging_words_ + staging_used_;
    staging_used_ += box.words.count * isa::planes_per_word(allocated.wide) * pixels;
    FERRY_ASSERT(staging_used_ <= staging_words_);
    return {.address = address,
            .pixel_stride = 1,
            .row_stride = box.x.count,
            .plane_stride = pixels,
            .wide = allocated.wide};
  }

  /// Moves a box between its allocation and `staged`, unless it lives on the chip.
  void transfer(isa::Opcode opcode, const Box& box, const Images& images, const isa::View& staged) {
    const std::optional<isa::Region> region = allocations_.of.at(box.value).region;
    if (!region) return;
    const isa::View on_card = allocated_view(box, images);
    isa::Transfer op{
        .opcode = opcode,
        .region = *region,
        .offset = on_card.address,
        .address = staged.address,
        .words = 1,
        .inner = {box.x.count, on_card.pixel_stride},
        .middle = {box.y.count, on_card.row_stride},
        .outer = {box.words.count * isa::planes_per_word(on_card.wide), on_card.plane_stride}};
    // Long runs make long bursts.
    for (isa::Loop* loop : {&op.inner, &op.middle, &op.outer}) {
      if (loop->count > 1 && loop->stride != op.words) break;
      op.words *= loop->count;
      *loop = {1, 0};
    }
    result_.program.instructions.emplace_back(op);
  }

  isa::EngineShape shape_;
  const Lowering& lowering_;
  Grouping grouping_;
  std::int64_t staging_words_;
  Allocations allocations_;
  std::int64_t staging_used_ = 0;
  Schedule result_;
};

}  // namespace

Schedule schedule(const Plan& plan, const DeviceStage& stage, std::int64_t images) {
  if (images < 1) fail(ErrorCode::invalid_argument, "a batch needs at least one image");
  return Scheduler(plan, stage, images).finish();
}

}  // namespace ferry::compile
