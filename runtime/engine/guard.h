#pragma once

#include <algorithm>
#include <chrono>
#include <exception>

// What keeps the edge of the library safe.

namespace ferry::engine {

/// Throws `thrown` as the Error that the public API promises, whatever its type.
[[noreturn]] void throw_as_error(const std::exception_ptr& thrown);

/// Calls `work`, and lets nothing but an Error out.
template <class Work>
decltype(auto) guard(const Work& work) {
  try {
    return work();
  } catch (const std::exception&) {
    throw_as_error(std::current_exception());
  }
}

/// A user's duration as one that can be added to the clock: from nothing to a year.
inline std::chrono::steady_clock::duration bounded(std::chrono::duration<double> time) {
  constexpr std::chrono::duration<double> kLongest = std::chrono::years(1);
  if (!(time.count() > 0)) return {};
  return std::chrono::ceil<std::chrono::steady_clock::duration>(std::min(time, kLongest));
}

}  // namespace ferry::engine
