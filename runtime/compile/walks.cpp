#include "compile/walks.h"

#include <algorithm>
#include <numeric>

#include "base/integers.h"
#include "base/overloaded.h"

namespace ferry {
namespace {

Walk sliding(const Slide& slide, std::int64_t outputs) {
  return {0, 1, outputs, slide.size, slide.stride, slide.dilation, slide.pad_before};
}

/// Outputs a stride apart are reached by the same taps, which makes them a plain convolution.
std::vector<Walk> transposed(const Slide& slide, std::int64_t outputs) {
  const std::int64_t common = std::gcd(slide.stride, slide.dilation);
  std::vector<Walk> phases;
  for (std::int64_t phase = 0; phase < std::min(slide.stride, outputs); ++phase) {
    Walk& walk =
        phases.emplace_back(Walk{phase, slide.stride, divide_up(outputs - phase, slide.stride)});
    const auto lag = [&](std::int64_t tap) {
      return tap * slide.dilation - slide.pad_before - phase;
    };
    walk.first_tap = slide.size - 1;
    while (walk.first_tap >= 0 && lag(walk.first_tap) % slide.stride != 0) --walk.first_tap;
    if (walk.first_tap < 0) continue;
    walk.tap_step = -slide.stride / common;
    walk.taps = walk.first_tap / -walk.tap_step + 1;
    walk.dilation = slide.dilation / common;
    walk.padding = lag(walk.first_tap) / slide.stride;
  }
  return phases;
}

/// Runs of outputs with equally many taps on inputs [begin, end).
std::vector<Walk> averaging(const Slide& slide, std::int64_t outputs, std::int64_t begin,
                            std::int64_t end) {
  std::vector<Walk> runs;
  for (std::int64_t output = 0; output < outputs; ++output) {
    const std::int64_t start = output * slide.stride - slide.pad_before;
    std::int64_t counted = 0;
    for (std::int64_t input = start; input < start + slide.reach(); input += slide.dilation) {
      counted += input >= begin && input < end ? 1 : 0;
    }
    counted = std::max<std::int64_t>(counted, 1);
    if (runs.empty() || runs.back().divisor != counted) {
      Walk& run = runs.emplace_back(sliding(slide, 0));
      run.first = output;
      run.padding = -start;
      run.divisor = counted;
    }
    ++runs.back().count;
  }
  return runs;
}

/// A walk for each phase or, if those are fewer, for each input.
std::vector<Walk> repeating(std::int64_t factor, std::int64_t inputs) {
  std::vector<Walk> walks;
  for (std::int64_t i = 0; i < std::min(factor, inputs); ++i) {
    walks.push_back(factor <= inputs
                        ? Walk{.first = i, .step = factor, .count = inputs}
                        : Walk{.first = i * factor, .count = factor, .stride = 0, .padding = -i});
  }
  return walks;
}

}  // namespace

Walks walks_of(const Node& head, const MapShape& input, const MapShape& output) {
  const auto slide_over = [&](const Window& window) {
    return Walks{{sliding(window.y, output.height)}, {sliding(window.x, output.width)}};
  };
  return std::visit(
      Overloaded{
          [&](const Conv& op) { return slide_over(op.window); },
          [&](const MaxPool& op) { return slide_over(op.window); },
          [&](const ConvTranspose& op) {
            return Walks{transposed(op.window.y, output.height),
                         transposed(op.window.x, output.width)};
          },
          [&](const AveragePool& op) {
            const AveragePool::Margins& extra = op.counted_padding;
            return Walks{
                averaging(op.window.y, output.height, -extra.top, input.height + extra.bottom),
                averaging(op.window.x, output.width, -extra.left, input.width + extra.right)};
          },
          [&](const GlobalAveragePool&) {
            return Walks{{{.taps = input.height, .divisor = input.height}},
                         {{.taps = input.width, .divisor = input.width}}};
          },
          [&](const Upsample& op) {
            return Walks{repeating(op.y, input.height), repeating(op.x, input.width)};
          },
          [&](const auto& /*pointwise*/) { return slide_over({}); }},
      head.op);
}

Walks folded_walks(const Fold& fold, const MapShape& output) {
  const Slide& y = fold.window.y;
  return {{{.count = output.height,
            .taps = divide_up(y.size, fold.rows),
            .dilation = divide_up(fold.rows, y.stride)}},
          {{.count = output.width}}};
}

}  // namespace ferry
