#include "load/integer_input.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/option_names.h"

namespace ferry::load {
namespace {

/// What black and white become.
struct PixelSpan {
  float low = HUGE_VALF;
  float high = -HUGE_VALF;

  PixelSpan(const Preprocessing& steps, std::int64_t channels) {
    for (std::int64_t channel = 0; channel < std::min(channels, std::ssize(steps.mean));
         ++channel) {
      for (const float pixel : {0.0F, steps.depth == 16 ? 65535.0F : 255.0F}) {
        const float value = (pixel * steps.scale - steps.mean[channel]) / steps.deviation[channel];
        low = std::min(low, value);
        high = std::max(high, value);
      }
    }
  }

  /// How far its ends are from those of the codes. Infinite if it cannot be meant for them.
  [[nodiscard]] float misfit(const Coding& codes) const {
    // A calibrated range may stop short of pure black and white.
    const float margin = (codes.highest - codes.lowest) / 8;
    const bool fits = low >= codes.lowest - margin && high <= codes.highest + margin &&
                      high - low >= std::min(margin, 32.0F);
    return fits ? std::abs(low - codes.lowest) + std::abs(high - codes.highest) : HUGE_VALF;
  }
};

}  // namespace

Preprocessing fit_to_integers(const Preprocessing& steps, const Value& input,
                              std::int64_t channels) {
  if (!input.coding) return steps;
  const Coding& codes = *input.coding;
  Preprocessing quantising = steps;
  for (std::size_t channel = 0; channel < steps.mean.size(); ++channel) {
    quantising.deviation[channel] *= codes.scale;
    quantising.mean[channel] -= codes.zero_point * quantising.deviation[channel];
  }

  const PixelSpan given(steps, channels);
  const float as_codes = given.misfit(codes);
  const float as_reals = PixelSpan(quantising, channels).misfit(codes);
  if (as_reals < as_codes) return quantising;
  if (std::isfinite(as_codes)) return steps;
  fail(ErrorCode::invalid_argument,
       "input \"{}\" takes integers from {} to {}, which stand for {:.4g} to {:.4g}, but the "
       "preprocessing gives {:.4g} to {:.4g}\ngive {} the one that the model was trained with",
       input.name, codes.lowest, codes.highest, codes.real(codes.lowest), codes.real(codes.highest),
       given.low, given.high, option("preprocessing"));
}

}  // namespace ferry::load
