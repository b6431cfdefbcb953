#include "compile/lowering.h"

#include <algorithm>
#include <cmath>

#include "base/integers.h"
#include "base/overloaded.h"
#include "compile/axis_mapping.h"
#include "isa/geometry.h"

namespace ferry::compile {
namespace {

/// Words [first, first + count) of the input's channels.
struct Words {
  std::int64_t first;
  std::int64_t count;
  bool operator==(const Words&) const = default;
};

/// Folds a convolution's window into its input's channels, if that halves its passes. Each word
/// that it makes serves `pixels` outputs.
std::optional<WindowFold> choose_fold(const Conv& conv, std::int64_t channels, std::int64_t pixels,
                                      std::int64_t lanes) {
  Window window = conv.window;
  auto& [y, x] = window;
  if (conv.filters.groups != 1 || y.dilation != 1 || 2 * channels > lanes) return {};
  // Packing holds the whole padded input, which for a sparse window dwarfs what is sent.
  if (y.stride > y.size || x.stride > x.size || x.dilation > (pixels > 1 ? 1 : 16)) return {};
  x.size += (pixels - 1) * x.stride;
  x.stride *= pixels;

  const auto words = [&](const WindowFold& fold) {
    return divide_up(fold.rows * x.size * channels, lanes);
  };
  const auto passes = [&](const WindowFold& fold) { return fold.taps() * words(fold); };
  // A word that is sent takes the bus somewhat longer than a pass takes the array.
  const auto cost = [&](const WindowFold& fold) {
    return std::pair(std::max(2 * passes(fold), 3 * words(fold)), words(fold));
  };
  WindowFold best{window, y.size, y.size};
  for (std::int64_t rows = y.stride; rows < y.size; ++rows) {
    const WindowFold fold{window, rows, rows / y.stride * y.stride};
    if (cost(fold) < cost(best)) best = fold;
  }
  return 2 * passes(best) <= y.size * x.size ? std::optional(best) : std::nullopt;
}

/// Only the array can move a channel to another lane.
isa::Opcode opcode_for(const place::Operation& operation, std::int64_t input_channels,
                       bool changes_lanes) {
  using enum isa::Opcode;
  return std::visit(
      Overloaded{[&](const Conv& op) {
                   const Filters& filters = op.filters;
                   return filters.groups > 1 && filters.groups == input_channels &&
                                  filters.groups == filters.outputs
                              ? depthwise
                              : convolve;
                 },
                 [](const OneOf<ConvTranspose, Gather> auto&) { return convolve; },
                 [](const OneOf<BatchNormalization, Resize> auto&) { return depthwise; },
                 [&](const Concat&) { return changes_lanes ? convolve : sum_pool; },
                 [](const MaxPool&) { return max_pool; },
                 [](const OneOf<AveragePool, GlobalAveragePool, Upsample, place::Copy> auto&) {
                   return sum_pool;
                 }},
      operation);
}

class Lowerer {
 public:
  Lowerer(const Graph& graph, const isa::EngineShape& shape) : graph_(graph), shape_(shape) {}

  Lowering lower(std::span<const place::Layer> layers, const std::set<ValueId>& leaving) && {
    result_.maps = arrange_maps(graph_, layers, leaving, shape_);
    std::map<ValueId, int> uses;
    for (const place::Layer& layer : layers) {
      for (const ValueId operand : layer.operands()) ++uses[operand];
      ++uses[layer.output];
      result_.layers.push_back({layer});
      if (layer.table) {
        result_.layers.back().table_index =
            add_table(table_for(layer.table.value(), encoding_of(layer.output)));
      }
    }
    result_.constants_bytes = std::ssize(result_.tables) * isa::kTableBytes;
    for (LoweredLayer& layer : result_.layers) add_layer(layer, uses[layer.inputs.front()] == 1);
    return std::move(result_);
  }

 private:
  [[nodiscard]] const Encoding& encoding_of(ValueId id) const {
    return graph_.values[id].encoding.value();
  }

  std::size_t add_table(ActivationTable table) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(result_.tables, table) - result_.tables.begin());
    if (index == result_.tables.size()) result_.tables.push_back(std::move(table));
    return index;
  }

  /// `owns_input`: the input comes from the host, and nothing else here reads it.
  AxisMappings mappings_for(LoweredLayer& layer, bool owns_input) {
    ArrangedMap& input = result_.maps[layer.inputs.front()];
    const ArrangedMap& output = result_.maps[layer.output];
    const auto* conv = std::get_if<Conv>(&layer.operation);
    if (conv != nullptr && owns_input)
      layer.fold = choose_fold(*conv, input.channels, output.fold, shape_.lanes);
    if (!layer.fold) {
      AxisMappings mappings = axis_mappings_of(layer.operation, input, output);
      if (conv != nullptr)
        mappings.x =
            folded_mappings(conv->window.x, output.width * output.fold, input.fold, output.fold);
      return mappings;
    }
    AxisMappings mappings = axis_mappings_of(*layer.fold, output);
    const AxisMapping& y = mappings.y.front();
    input.channels *= layer.fold->rows * layer.fold->window.x.size;
    input.height = y.count + (y.taps - 1) * y.dilation;
    input.width = output.width;
    return mappings;
  }

  void add_layer(LoweredLayer& layer, bool owns_input) {
    const ArrangedMap& output = result_.maps[layer.output];
    if (output.owner == layer.inputs.front()) return;  // A view.
    const AxisMappings mappings = mappings_for(layer, owns_input);
    const bool joins = std::holds_alternative<Concat>(layer.operation);
    std::int64_t first_channel = 0;
    for (const ValueId id : layer.inputs) {
      const ArrangedMap& input = result_.maps[id];
      const std::int64_t lane = joins ? output.lane_of(first_channel, 0) : 0;
      const bool is_in_place =
          input.owner == layer.output && input.first_word * shape_.lanes == lane;
      for (const AxisMapping& y : mappings.y) {
        for (const AxisMapping& x : mappings.x) {
          if (is_in_place) continue;
          add_parts(layer, {.op = common_fields(layer, id, lane),
                            .input = id,
                            .y = y,
                            .x = x,
                            .first_channel = first_channel,
                            .lane_offset = lane});
        }
      }
      first_channel += graph_.shape(id)[1];
    }
  }

  [[nodiscard]] isa::Compute common_fields(const place::Layer& layer, ValueId input,
                                           std::int64_t lane_offset) const {
    const Encoding& in = encoding_of(input);
    const Encoding& out = encoding_of(layer.output);

    isa::Compute op;
    op.opcode =
        opcode_for(layer.operation, graph_.shape(input)[1], lane_offset % shape_.lanes != 0);
    op.pad_code = op.opcode == isa::Opcode::max_pool ? 0 : in.zero_point;
    op.input.wide = in.bits == 16;
    op.output.wide = out.bits == 16;
    if (layer.residual) {
      const Encoding& residual = encoding_of(*layer.residual);
      op.has_residual = true;
      op.residual.wide = residual.bits == 16;
      op.residual_zero = residual.zero_point;
    }
    if (layer.multiplies) op.finish = isa::Finish::product;
    if (layer.table) {
      op.finish = isa::Finish::table;
      op.rises_below = layer.table->rises_below;
      op.rises_above = layer.table->rises_above;
    }

    // Channels differ in scale only where each bound is 0, or at or past the ends of the codes.
    const auto code_of = [&](double real) {
      const double code = std::rint(real / std::ranges::max(out.scales)) + out.zero_point;
      return static_cast<std::int64_t>(std::clamp<double>(code, 0, out.largest_code()));
    };
    const Clip clamp = layer.clamp.value_or(Clip{});
    op.high = code_of(clamp.high);
    op.low = std::min(code_of(clamp.low), op.high);
    return op;
  }

  /// Divides the output channels among as few parts as the instruction's regular groups allow.
  void add_parts(LoweredLayer& layer, const Part& whole) {
    const Filters* filters = layer.filters();
    const auto* gather = std::get_if<Gather>(&layer.operation);
    const ArrangedMap& input = result_.maps[whole.input];
    const std::int64_t inputs = input.channels;
    const std::int64_t outputs =
        filters != nullptr || gather != nullptr ? result_.maps[layer.output].channels : inputs;
    const std::int64_t groups = filters != nullptr ? filters->groups : inputs;
    const std::int64_t begin = whole.lane_offset;
    const std::int64_t end = begin + outputs;

    const auto words_read_by = [&](std::int64_t block) {
      const std::int64_t first = std::max(block * shape_.columns, begin) - begin;
      const std::int64_t last = std::min((block + 1) * shape_.columns, end) - 1 - begin;
      std::int64_t first_lane = inputs;
      std::int64_t end_lane = 0;
      if (gather != nullptr) {
        for (std::int64_t channel = first; channel <= last; ++channel) {
          first_lane = std::min(first_lane, input.lane_of(gather->indices[channel], 0));
          end_lane = std::max(end_lane, input.lane_of(gather->indices[channel], 0) + 1);
        }
      } else {
        first_lane = first / (outputs / groups) * (inputs / groups);
        end_lane = (last / (outputs / groups) + 1) * (inputs / groups);
      }
      return Words{first_lane / shape_.lanes,
                   divide_up(end_lane, shape_.lanes) - first_lane / shape_.lanes};
    };

    const std::int64_t end_block = divide_up(end, shape_.columns);
    for (std::int64_t block = begin / shape_.columns; block < end_block;) {
      const Words words = words_read_by(block);
      std::int64_t group_blocks = 1;
      while (block + group_blocks < end_block && words_read_by(block + group_blocks) == words) {
        ++group_blocks;
      }
      // Stop at as many groups as leave a tile room for many pixels' windows.
      const std::int64_t window_words = whole.y.taps * whole.x.taps * words.count;
      const std::int64_t most_groups = shape_.activation_words / 16 / window_words;
      std::int64_t blocks = group_blocks;
      for (; block + blocks < end_block && blocks / group_blocks < most_groups; ++blocks) {
        const Words next{words.first + blocks / group_blocks * words.count, words.count};
        if (words_read_by(block + blocks) != next) break;
      }

      Part& part = layer.parts.emplace_back(whole);
      const std::int64_t first_channel = std::max(block * shape_.columns, begin);
      block += blocks;
      part.input_word = words.first;
      part.output_word = first_channel / shape_.lanes;
      part.op.first_lane = first_channel % shape_.lanes;
      part.op.channels = std::min(block * shape_.columns, end) - first_channel;
      part.op.input_words = words.count;
      part.op.group_blocks = group_blocks;
      part.op.y.taps = part.y.taps;
      part.op.x.taps = part.x.taps;
      part.op.three_taps = part.op.opcode != isa::Opcode::convolve && part.x.dilation == 1 &&
                           part.x.taps > 1 && part.x.taps <= isa::kMostThreeTaps &&
                           !(part.op.opcode == isa::Opcode::max_pool && part.op.input.wide);
      part.op.weights = result_.constants_bytes / isa::kBeatBytes;
      result_.constants_bytes += blocks * isa::Blocks(part.op, shape_).bytes;
    }
  }

  const Graph& graph_;
  isa::EngineShape shape_;
  Lowering result_;
};

}  // namespace

Lowering lower(const Graph& graph, std::span<const place::Layer> layers,
               const std::set<ValueId>& leaving, const isa::EngineShape& shape) {
  return Lowerer(graph, shape).lower(layers, leaving);
}

}  // namespace ferry::compile
