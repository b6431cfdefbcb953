#include "compile/axis_mapping.h"

#include <algorithm>
#include <numeric>

#include "base/integers.h"
#include "base/overloaded.h"

namespace ferry::compile {
namespace {

AxisMapping sliding(const Slide& slide, std::int64_t outputs) {
  return {.count = outputs,
          .taps = slide.size,
          .stride = slide.stride,
          .dilation = slide.dilation,
          .padding = slide.pad_before};
}

/// Outputs a stride apart are reached by the same taps, which makes them a plain convolution.
std::vector<AxisMapping> transposed(const Slide& slide, std::int64_t outputs) {
  const std::int64_t common = std::gcd(slide.stride, slide.dilation);
  std::vector<AxisMapping> phases;
  for (std::int64_t phase = 0; phase < std::min(slide.stride, outputs); ++phase) {
    AxisMapping& mapping = phases.emplace_back(AxisMapping{
        .first = phase, .step = slide.stride, .count = divide_up(outputs - phase, slide.stride)});
    const auto lag = [&](std::int64_t tap) {
      return tap * slide.dilation - slide.pad_before - phase;
    };
    mapping.first_tap = slide.size - 1;
    while (mapping.first_tap >= 0 && lag(mapping.first_tap) % slide.stride != 0)
      --mapping.first_tap;
    if (mapping.first_tap < 0) continue;
    mapping.tap_step = -slide.stride / common;
    mapping.taps = mapping.first_tap / -mapping.tap_step + 1;
    mapping.dilation = slide.dilation / common;
    mapping.padding = lag(mapping.first_tap) / slide.stride;
  }
  return phases;
}

/// Runs of outputs with equally many taps on inputs [begin, end).
std::vector<AxisMapping> averaging(const Slide& slide, std::int64_t outputs, std::int64_t begin,
                                   std::int64_t end) {
  std::vector<AxisMapping> runs;
  for (std::int64_t output = 0; output < outputs; ++output) {
    const std::int64_t start = output * slide.stride - slide.pad_before;
    std::int64_t counted = 0;
    for (std::int64_t input = start; input < start + slide.reach(); input += slide.dilation) {
      counted += input >= begin && input < end ? 1 : 0;
    }
    counted = std::max<std::int64_t>(counted, 1);
    if (runs.empty() || runs.back().divisor != counted) {
      AxisMapping& run = runs.emplace_back(sliding(slide, 0));
      run.first = output;
      run.padding = -start;
      run.divisor = counted;
    }
    ++runs.back().count;
  }
  return runs;
}

/// A mapping for each phase or, if those are fewer, for each input.
std::vector<AxisMapping> repeating(std::int64_t factor, std::int64_t inputs) {
  std::vector<AxisMapping> mappings;
  mappings.reserve(std::min(factor, inputs));
  for (std::int64_t i = 0; i < std::min(factor, inputs); ++i) {
    mappings.push_back(
        factor <= inputs
            ? AxisMapping{.first = i, .step = factor, .count = inputs}
            : AxisMapping{.first = i * factor, .count = factor, .stride = 0, .padding = -i});
  }
  return mappings;
}

/// Half-pixel enlargement: a mapping for each phase, and one for each end, where the edge repeats.
std::vector<AxisMapping> interpolating(std::int64_t inputs, std::int64_t outputs) {
  const std::int64_t factor = outputs / inputs;
  if (factor == 1) return {{.count = outputs, .weights = {1}}};
  const std::int64_t half = factor / 2;
  std::vector<AxisMapping> mappings = {
      {.count = half, .stride = 0, .weights = {1}},
      {.first = outputs - half, .count = half, .stride = 0, .padding = 1 - inputs, .weights = {1}}};
  for (std::int64_t phase = 0; phase < factor && inputs > 1; ++phase) {
    const auto next = static_cast<std::int8_t>(2 * phase + 1);
    mappings.push_back({.first = half + phase,
                        .step = factor,
                        .count = inputs - 1,
                        .taps = 2,
                        .divisor = 2 * factor,
                        .weights = {static_cast<std::int8_t>(2 * factor - next), next}});
  }
  return mappings;
}

}  // namespace

AxisMappings axis_mappings_of(const place::Operation& operation, const MapShape& input,
                              const MapShape& output) {
  const auto slide_over = [&](const Window& window) {
    return AxisMappings{{sliding(window.y, output.height)}, {sliding(window.x, output.width)}};
  };
  return std::visit(
      Overloaded{
          [&](const Conv& op) { return slide_over(op.window); },
          [&](const MaxPool& op) { return slide_over(op.window); },
          [&](const ConvTranspose& op) {
            return AxisMappings{transposed(op.window.y, output.height),
                                transposed(op.window.x, output.width)};
          },
          [&](const AveragePool& op) {
            const AveragePool::Margins& extra = op.counted_padding;
            return AxisMappings{
                averaging(op.window.y, output.height, -extra.top, input.height + extra.bottom),
                averaging(op.window.x, output.width, -extra.left, input.width + extra.right)};
          },
          [&](const GlobalAveragePool&) {
            return AxisMappings{{{.taps = input.height, .divisor = input.height}},
                                {{.taps = input.width, .divisor = input.width}}};
          },
          [&](const Upsample& op) {
            return AxisMappings{repeating(op.y, input.height), repeating(op.x, input.width)};
          },
          [&](const Resize&) {
            return AxisMappings{interpolating(input.height, output.height),
                                interpolating(input.width, output.width)};
          },
          [&](const OneOf<BatchNormalization, Concat, Gather, place::Copy> auto&) {
            return slide_over({});
          }},
      operation);
}

AxisMappings axis_mappings_of(const WindowFold& fold, const MapShape& output) {
  return {{{.count = output.height,
            .taps = fold.taps(),
            .dilation = divide_up(fold.step, fold.window.y.stride)}},
          {{.count = output.width}}};
}

std::vector<AxisMapping> folded_mappings(const Slide& slide, std::int64_t outputs,
                                         std::int64_t input_fold, std::int64_t output_fold) {
  if (input_fold * output_fold == 1) return {sliding(slide, outputs)};
  const std::int64_t words = outputs / output_fold;
  const std::int64_t advance = output_fold * slide.stride;
  const std::int64_t phases = input_fold / std::gcd(input_fold, advance);
  std::vector<AxisMapping> mappings;
  for (std::int64_t phase = 0; phase < std::min(phases, words); ++phase) {
    const std::int64_t start = phase * advance - slide.pad_before;
    const std::int64_t first = divide_down(start, input_fold);
    const std::int64_t last =
        divide_down(start + advance - slide.stride + slide.reach() - 1, input_fold);
    mappings.push_back({.first = phase,
                        .step = phases,
                        .count = divide_up(words - phase, phases),
                        .taps = last - first + 1,
                        .stride = phases * advance / input_fold,
                        .padding = -first});
  }
  return mappings;
}

}  // namespace ferry::compile
