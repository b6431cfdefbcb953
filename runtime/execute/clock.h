#pragma once

#include <algorithm>
#include <chrono>

namespace ferry::execute {

using Clock = std::chrono::steady_clock;

/// A user's duration as one that can be added to the clock: from nothing to a year.
inline Clock::duration bounded(std::chrono::duration<double> time) {
  constexpr std::chrono::duration<double> kLongest = std::chrono::years(1);
  if (!(time.count() > 0)) return {};
  return std::chrono::ceil<Clock::duration>(std::min(time, kLongest));
}

}  // namespace ferry::execute
