// Writes the weight streams of a lowered stage.

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/assert.h"
#include "base/overloaded.h"
#include "compile/lowering.h"
#include "compile/plan.h"
#include "compile/requant.h"
#include "isa/geometry.h"

namespace ferry::compile {
namespace {

/// A batch norm multiplies by this in the array, so that its shift is held to 1/64 of a step.
constexpr std::int8_t kAffineWeight = 64;

/// An element of a filter, and the row of a block's tiles that it goes to if its group's first
/// channel is the block's first lane.
struct Placing {
  std::int32_t element;
  std::int32_t row;
};

class StreamWriter {
 public:
  StreamWriter(const Graph& graph, const LoweredLayer& layer, const Part& part,
               const isa::EngineShape& shape)
      : graph_(graph),
        layer_(layer),
        part_(part),
        shape_(shape),
        blocks_(part.op, shape),
        input_(*graph.values[part.input].encoding) {
    std::visit(
        [this](const auto& op) {
          if constexpr (requires { op.filters; }) place_filter(op.window, op.filters);
        },
        layer.operation);
  }

  [[nodiscard]] const isa::Blocks& blocks() const { return blocks_; }

  void write_block(std::int64_t block, std::span<std::uint8_t> constants) const {
    FERRY_ASSERT(block >= 0 && block < blocks_.count);
    const auto stream = constants.subspan(
        part_.op.weights * isa::kBeatBytes + block * blocks_.bytes, blocks_.bytes);
    std::ranges::fill(stream, 0);
    const std::int64_t first_input =
        (part_.input_word + block / part_.op.group_blocks * part_.op.input_words) * shape_.lanes;

    for (std::int64_t column = 0; column < shape_.columns; ++column) {
      const std::int64_t lane = (blocks_.first + block) * shape_.columns + column;
      if (lane < part_.op.first_lane || lane >= part_.op.first_lane + part_.op.channels) continue;
      const std::int64_t channel = part_.output_word * shape_.lanes + lane;
      const std::int64_t own_channel = channel - part_.channel_offset;
      std::uint8_t* weights = stream.data() + blocks_.header_bytes + column;

      const Rescaling real = write_column(own_channel, first_input, weights);
      isa::encode(to_fixed_point(in_output_steps(real, channel), part_.op),
                  stream.subspan(column * isa::Requant::kBytes));
    }
  }

 private:
  void place_filter(const Window& window, const Filters& filters) {
    const std::int64_t inputs = std::ssize(input_.scales) / filters.groups;
    const std::int64_t depth = part_.op.input_words * shape_.lanes;
    const auto place = [&](std::int64_t ky, std::int64_t kx, std::int64_t first_row) {
      for (std::int64_t input = 0; input < inputs; ++input) {
        placings_.push_back(
            {static_cast<std::int32_t>((input * window.y.size + ky) * window.x.size + kx),
             static_cast<std::int32_t>(first_row + input)});
      }
    };
    if (layer_.fold) {
      const std::int64_t rows = layer_.fold->rows;
      for (std::int64_t ky = 0; ky < window.y.size; ++ky) {
        for (std::int64_t kx = 0; kx < window.x.size; ++kx) {
          place(ky, kx, ky / rows * depth + (ky % rows * window.x.size + kx) * inputs);
        }
      }
    } else if (part_.y.first_tap >= 0 && part_.x.first_tap >= 0) {
      for (std::int64_t ty = 0; ty < part_.y.taps; ++ty) {
        for (std::int64_t tx = 0; tx < part_.x.taps; ++tx) {
          place(part_.y.first_tap + ty * part_.y.tap_step,
                part_.x.first_tap + tx * part_.x.tap_step, (ty * part_.x.taps + tx) * depth);
        }
      }
    }
  }

  /// What the centred sum lacks, if its weights add up to `total`.
  [[nodiscard]] std::int64_t offset_for(std::int64_t total) const {
    return (isa::centre(part_.op.input.wide) - input_.zero_point) * total;
  }

  /// Fills one channel's column of the tiles, if there are any, and returns its rescaling to real
  /// values.
  Rescaling write_column(std::int64_t channel, std::int64_t first_input,
                         std::uint8_t* column) const {
    const auto one_weight = [&](int weight) {
      if (blocks_.tiles > 0) column[(channel - first_input) * shape_.columns] = weight;
      return offset_for(weight);
    };
    const auto step = [&] { return double{input_.scales[channel]}; };
    return std::visit(
        Overloaded{[&](const OneOf<Conv, ConvTranspose> auto& op) {
                     return write_filter(op.filters, channel, first_input, column);
                   },
                   [&](const BatchNormalization& op) {
                     const int weight = op.scale[channel] < 0 ? -kAffineWeight : kAffineWeight;
                     return Rescaling{.gain = step() * op.scale[channel] / weight,
                                      .offset = one_weight(weight),
                                      .bias = op.shift[channel]};
                   },
                   [&](const OneOf<AveragePool, GlobalAveragePool> auto&) {
                     const auto divisor = static_cast<double>(part_.y.divisor * part_.x.divisor);
                     return Rescaling{.gain = step() / divisor,
                                      .offset = offset_for(part_.y.taps * part_.x.taps)};
                   },
                   [&](const OneOf<MaxPool, Upsample, Concat, place::Copy> auto&) {
                     return Rescaling{.gain = step(), .offset = one_weight(1)};
                   }},
        layer_.operation);
  }

  Rescaling write_filter(const Filters& filters, std::int64_t output, std::int64_t first_input,
                         std::uint8_t* column) const {
    const std::int64_t size = static_cast<std::int64_t>(filters.integers.size()) / filters.outputs;
    const std::int8_t* filter = filters.integers.data() + output * size;
    const std::int64_t group = output / (filters.outputs / filters.groups);
    const std::int64_t columns = shape_.columns;
    column += (group * (std::ssize(input_.scales) / filters.groups) - first_input) * columns;

    std::int64_t total = 0;
    for (const Placing placing : placings_) {
      const std::int8_t weight = filter[placing.element];
      column[placing.row * columns] = weight;
      total += weight;
    }
    return {
        .gain = filters.scales[output], .offset = offset_for(total), .bias = filters.bias[output]};
  }

  [[nodiscard]] Rescaling in_output_steps(Rescaling real, std::int64_t channel) const {
    const Encoding& output = *graph_.values[layer_.output].encoding;
    const double step = output.scales[channel];
    real.gain /= step;
    real.bias /= step;
    real.zero_point = output.zero_point;
    if (!layer_.slopes.empty()) real.slope = layer_.slopes[channel];
    if (layer_.residual) {
      real.residual_gain = graph_.values[*layer_.residual].encoding->scales[channel] / step;
    }
    if (!std::isfinite(real.gain + real.bias + real.slope + real.residual_gain)) {
      fail(ErrorCode::invalid_data, "layer \"{}\" has a parameter that is infinite or not a number",
           layer_.head(graph_).name);
    }
    return real;
  }

  const Graph& graph_;
  const LoweredLayer& layer_;
  const Part& part_;
  isa::EngineShape shape_;
  isa::Blocks blocks_;
  const Encoding& input_;
  std::vector<Placing> placings_;
};

}  // namespace

void pack_constants(const Plan& plan, const DeviceStage& stage, std::span<std::uint8_t> constants,
                    ThreadPool& pool) {
  if (std::ssize(constants) != stage.constants_bytes) {
    fail(ErrorCode::invalid_argument, "the stage has {} bytes of constants, and the buffer {}",
         stage.constants_bytes, constants.size());
  }
  for (const LoweredLayer& layer : stage.lowering->layers) {
    const Node& head = layer.head(*plan.graph);
    if (const Filters* filters = layer.filters(); filters != nullptr && filters->integers.empty()) {
      fail(ErrorCode::invalid_argument, "layer \"{}\" has no quantised weights", head.name);
    }
    for (const Part& part : layer.parts) {
      const StreamWriter writer(*plan.graph, layer, part, plan.shape);
      pool.for_each(writer.blocks().count,
                    [&](std::int64_t block) { writer.write_block(block, constants); });
    }
  }
}

}  // namespace ferry::compile
