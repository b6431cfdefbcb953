#include "compile/lowering.h"

#include <algorithm>
#include <cmath>

#include "base/assert.h"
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

const Encoding& encoding_of(const Graph& graph, ValueId id) {
  const Value& value = graph.values[id];
  if (!value.encoding) {
    fail(ErrorCode::invalid_data, "\"{}\" is on the device, but has no scales", value.name);
  }
  return *value.encoding;
}

/// Folds a convolution's window into its input's channels, if that halves its passes.
std::optional<Fold> choose_fold(const Conv& conv, std::int64_t channels, std::int64_t lanes) {
  const Slide& y = conv.window.y;
  if (conv.filters.groups != 1 || y.dilation != 1 || 2 * channels > lanes) return {};
  // Packing holds the whole padded input, which for a sparse window dwarfs what is sent.
  const Slide& x = conv.window.x;
  if (y.stride > y.size || x.stride > x.size || x.dilation > 16) return {};
  const std::int64_t row = conv.window.x.size * channels;
  const std::int64_t strides = std::max<std::int64_t>(1, lanes / row / y.stride);
  const std::int64_t rows = y.size * row <= lanes ? y.size : std::min(y.size, strides * y.stride);
  const std::int64_t passes = divide_up(y.size, rows) * divide_up(rows * row, lanes);
  if (2 * passes > y.size * conv.window.x.size) return {};
  return Fold{conv.window, rows};
}

/// Only the array can move a channel to another lane, or give a bias a fraction of a step.
isa::Opcode opcode_for(const place::Operation& operation, bool changes_lanes) {
  using enum isa::Opcode;
  return std::visit(
      Overloaded{
          [](const OneOf<Conv, ConvTranspose, BatchNormalization> auto&) { return convolve; },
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

  Lowering lower(std::span<const place::Layer> layers) && {
    std::map<ValueId, int> uses;
    for (const place::Layer& layer : layers) {
      for (const ValueId operand : layer.operands()) ++uses[operand];
      ++uses[layer.output];
    }
    for (const auto& [id, count] : uses) {
      const Shape& shape = graph_.values[id].shape;
      result_.maps[id] = {shape[1], shape[2], shape[3], encoding_of(graph_, id).bits == 16};
    }
    for (const place::Layer& layer : layers) add_layer(layer, uses[layer.inputs.front()] == 1);
    return std::move(result_);
  }

 private:
  /// `owns_input`: the input comes from the host, and nothing else here reads it.
  void add_layer(const place::Layer& source, bool owns_input) {
    LoweredLayer& layer = result_.layers.emplace_back(LoweredLayer{source});
    MapShape& input = result_.maps[layer.inputs.front()];
    const MapShape& output = result_.maps[layer.output];
    if (const auto* conv = std::get_if<Conv>(&layer.operation); conv != nullptr && owns_input) {
      layer.fold = choose_fold(*conv, input.channels, shape_.lanes);
    }

    AxisMappings mappings;
    if (layer.fold) {
      mappings = folded_axis_mappings(*layer.fold, output);
      const AxisMapping& y = mappings.y.front();
      input = {layer.fold->rows * layer.fold->window.x.size * input.channels,
               y.count + (y.taps - 1) * y.dilation, output.width, input.wide};
    } else {
      mappings = axis_mappings_of(layer.operation, input, output);
    }

    std::int64_t channel_offset = 0;
    for (const ValueId id : layer.inputs) {
      for (const AxisMapping& y : mappings.y) {
        for (const AxisMapping& x : mappings.x) {
          add_parts(layer, {.op = common_fields(layer, id, channel_offset),
                            .input = id,
                            .y = y,
                            .x = x,
                            .channel_offset = channel_offset});
        }
      }
      channel_offset += result_.maps[id].channels;
    }
    FERRY_ASSERT(!layer.parts.empty());
  }

  [[nodiscard]] isa::Compute common_fields(const place::Layer& layer, ValueId input,
                                           std::int64_t channel_offset) const {
    const Encoding& in = encoding_of(graph_, input);
    const Encoding& out = encoding_of(graph_, layer.output);

    isa::Compute op;
    op.opcode = opcode_for(layer.operation, channel_offset % shape_.lanes != 0);
    op.pad_code = op.opcode == isa::Opcode::max_pool ? 0 : in.zero_point;
    op.input.wide = in.bits == 16;
    op.output.wide = out.bits == 16;
    if (layer.residual) {
      const Encoding& residual = encoding_of(graph_, *layer.residual);
      op.has_residual = true;
      op.residual.wide = residual.bits == 16;
      op.residual_zero = residual.zero_point;
    }

    // Channels differ in scale only where the bounds are at or past the ends of the codes.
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
    const std::int64_t inputs = result_.maps[whole.input].channels;
    const std::int64_t outputs = filters != nullptr ? filters->outputs : inputs;
    const std::int64_t groups = filters != nullptr ? filters->groups : inputs;
    const std::int64_t begin = whole.channel_offset;
    const std::int64_t end = begin + outputs;

    const auto words_read_by = [&](std::int64_t block) {
      const std::int64_t first = std::max(block * shape_.columns, begin) - begin;
      const std::int64_t last = std::min((block + 1) * shape_.columns, end) - 1 - begin;
      const std::int64_t first_word = first / (outputs / groups) * (inputs / groups) / shape_.lanes;
      const std::int64_t end_lane = (last / (outputs / groups) + 1) * (inputs / groups);
      return Words{first_word, divide_up(end_lane, shape_.lanes) - first_word};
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
               const isa::EngineShape& shape) {
  return Lowerer(graph, shape).lower(layers);
}

}  // namespace ferry::compile
