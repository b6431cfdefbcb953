#include "quantize/encodings.h"

#include <algorithm>
#include <cmath>

#include "base/disjoint_sets.h"

namespace ferry::quantize {
namespace {

/// 16 bits can spare two for values beyond those that calibration saw.
constexpr float kWideHeadroom = 4;

/// How a channel's scale follows from its own range and the whole map's.
struct Blend {
  float spare = 1;      // Room beyond the channel's own range.
  float narrowest = 1;  // No channel counts as a smaller share of the map than this.
  float exponent = 1;

  [[nodiscard]] float scale(float own, float common) const {
    return common * std::pow(std::clamp(spare * own / common, narrowest, 1.F), exponent);
  }
};

/// A rectified channel may be silent throughout calibration. Its own range would clip what it does
/// on other photos, and the map's would waste its codes. Their geometric mean beats both by far.
constexpr Blend kWary{.narrowest = 1 / 32.F, .exponent = 0.5F};

/// A smooth activation's channels are never silent, and differ a thousandfold.
constexpr Blend kTight{.spare = 1.5F, .narrowest = 1 / 256.F};

/// The host's values may each have a unit of their own, so that a narrow channel is not an idle
/// one.
void keep_narrow_channels(const Range& seen, Encoding& encoding) {
  constexpr float kMostSpare = 8;
  const auto above = static_cast<float>(encoding.largest_code() - encoding.zero_point);
  const auto below = static_cast<float>(std::max(encoding.zero_point, 1));
  const float spare = kMostSpare * (encoding.bits == 16 ? kWideHeadroom : 1);
  for (std::size_t channel = 0; channel < encoding.scales.size(); ++channel) {
    const float own = std::max(seen.highest[channel] / above, -seen.lowest[channel] / below);
    if (own < 0x1p-60F || encoding.scales[channel] <= spare * own) continue;
    encoding.scales[channel] = std::exp2(std::ceil(std::log2(own * spare / kMostSpare)));
  }
}

/// All channels share it. SiLU and its like dip equally far below zero in every channel, so the
/// zero point that suits the widest channel would force that channel's scale on the narrow ones.
/// This one gives the channels the most bits in all.
std::int32_t choose_zero_point(const Range& seen, float lowest, float highest, int top,
                               const Blend& blend) {
  const auto wasted_bits = [&](int zero) {
    const auto scale_for = [&](float low, float high) {
      return std::max(high / static_cast<float>(top - zero), -low / static_cast<float>(zero));
    };
    const float common = scale_for(lowest, highest);
    double bits = 0;
    for (std::size_t channel = 0; channel < seen.highest.size(); ++channel) {
      bits +=
          std::log2(blend.scale(scale_for(seen.lowest[channel], seen.highest[channel]), common));
    }
    return bits;
  };
  const auto exact =
      static_cast<int>(std::lround(top * double{lowest} / (lowest - double{highest})));
  int best = std::clamp(exact, 1, top - 1);
  double least = wasted_bits(best);
  for (int part = 1; part < 32; ++part) {
    const int zero = top * part / 32;
    if (const double bits = wasted_bits(zero); bits < least) least = bits, best = zero;
  }
  return best;
}

/// The zero point is at least `least_zero`.
Encoding fit(const Range& seen, int bits, const Clip& bounds, const Blend& blend,
             std::int32_t least_zero) {
  const float headroom = bits == 16 ? kWideHeadroom : 1;
  const float lowest =
      std::max(std::ranges::min(seen.lowest) * headroom, std::min(bounds.low, 0.F));
  const float highest =
      std::min(std::ranges::max(seen.highest) * headroom, std::max(bounds.high, 0.F));

  Encoding encoding{bits};
  const int top = encoding.largest_code();
  if (lowest < 0) encoding.zero_point = choose_zero_point(seen, lowest, highest, top, blend);
  encoding.zero_point = std::max(encoding.zero_point, least_zero);
  const auto scale_for = [&](float low, float high) {
    return std::max(high / static_cast<float>(top - encoding.zero_point),
                    low < 0 ? -low / static_cast<float>(encoding.zero_point) : 0);
  };
  float common = scale_for(lowest, highest);
  if (common < 0x1p-60F) common = 1 / static_cast<float>(top);  // Never seen to be anything but 0.

  // The engine clamps all channels to the same codes. That suits any scales only if each bound is
  // 0, or lies at or beyond the ends of the codes, as those of ReLU and ReLU6 do.
  const bool one_scale =
      bounds.low != 0 && (std::isfinite(bounds.low) || std::isfinite(bounds.high));

  for (std::size_t channel = 0; channel < seen.highest.size(); ++channel) {
    const float own = scale_for(seen.lowest[channel], seen.highest[channel]) * headroom;
    encoding.scales.push_back(one_scale ? common : blend.scale(own, common));
  }
  if (!one_scale) {
    const float grid = grid_for(encoding.scales, blend.exponent < 1 ? 10 : 16);
    for (float& scale : encoding.scales) scale = std::floor(scale / grid) * grid;
  }
  return encoding;
}

/// The encoding under which a layer only moves codes, and so adds no error.
std::optional<Encoding> inherit(const place::Layer& layer, const Encodings& known) {
  if (!layer.only_moves_elements()) return {};
  const Encoding& first = known.at(layer.inputs.front());
  Encoding joined{first.bits, first.zero_point};
  if (const auto* gather = std::get_if<Gather>(&layer.operation)) {
    for (const std::int64_t channel : gather->indices)
      joined.scales.push_back(first.scales[channel]);
    return joined;
  }
  for (const ValueId input : layer.inputs) {
    const Encoding& part = known.at(input);
    if (part.bits != joined.bits || part.zero_point != joined.zero_point) return {};
    joined.scales.insert(joined.scales.end(), part.scales.begin(), part.scales.end());
  }
  return joined;
}

using ZeroPoints = std::map<ValueId, std::int32_t>;

Encodings fit_all(const std::vector<place::Layer>& layers, const Ranges& ranges,
                  const std::set<ValueId>& wide, const ZeroPoints& least_zero) {
  Encodings encodings;
  const auto fitted = [&](ValueId id, const Clip& bounds, const Blend& blend) {
    const auto zero = least_zero.find(id);
    return fit(ranges.at(id), wide.contains(id) ? 16 : 8, bounds, blend,
               zero == least_zero.end() ? 0 : zero->second);
  };
  for (const place::Layer& layer : layers) {
    for (const ValueId id : layer.operands()) {
      if (encodings.contains(id)) continue;
      encodings[id] = fitted(id, {}, kWary);
      keep_narrow_channels(ranges.at(id), encodings[id]);
    }
    std::optional<Encoding> inherited = inherit(layer, encodings);
    encodings[layer.output] = inherited ? std::move(*inherited)
                                        : fitted(layer.output, layer.clamp.value_or(Clip{}),
                                                 layer.table ? kTight : kWary);
  }
  return encodings;
}

/// The pieces of a concatenation take one zero point. Then joining them rounds nothing again, and
/// each can be written in its place.
ZeroPoints shared_zero_points(const std::vector<place::Layer>& layers, const Encodings& own) {
  DisjointSets groups(own.empty() ? 0 : own.rbegin()->first + 1);
  for (const place::Layer& layer : layers) {
    const auto is_alike = [&](ValueId id) {
      return own.at(id).bits == own.at(layer.inputs[0]).bits;
    };
    if (!layer.only_moves_elements() || !std::ranges::all_of(layer.inputs, is_alike)) continue;
    for (const ValueId input : layer.inputs) groups.join(input, layer.output);
  }
  ZeroPoints largest;
  std::set<ValueId> copies;
  for (const place::Layer& layer : layers) {
    if (layer.only_moves_elements()) copies.insert(layer.output);
  }
  const auto group_of = [&](ValueId id) {
    return 2 * groups.find(id) + (own.at(id).bits == 16 ? 1 : 0);
  };
  for (const auto& [id, encoding] : own) {
    if (!copies.contains(id))
      largest[group_of(id)] = std::max(largest[group_of(id)], encoding.zero_point);
  }
  // A piece that would lose much more than a bit is better rounded twice.
  std::set<ValueId> mismatched;
  for (const auto& [id, encoding] : own) {
    const int top = encoding.largest_code();
    if (!copies.contains(id) &&
        5 * (top - largest[group_of(id)]) < 2 * (top - encoding.zero_point)) {
      mismatched.insert(group_of(id));
    }
  }
  ZeroPoints shared;
  for (const auto& [id, encoding] : own) {
    if (!mismatched.contains(group_of(id))) shared[id] = largest[group_of(id)];
  }
  return shared;
}

}  // namespace

Encodings choose_encodings(const std::vector<place::Layer>& layers, const Ranges& ranges,
                           const std::set<ValueId>& wide) {
  return fit_all(layers, ranges, wide,
                 shared_zero_points(layers, fit_all(layers, ranges, wide, {})));
}

float grid_for(std::span<const float> numbers, int bits) {
  float largest = 0x1p-100F;
  for (const float number : numbers) largest = std::max(largest, std::abs(number));
  return std::ldexp(1.F, std::min(std::ilogb(largest), 127) + 1 - bits);
}

}  // namespace ferry::quantize
