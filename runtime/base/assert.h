#pragma once

#include "base/fail.h"

/// States what Ferry's own code has already made sure of. It is never for input, which gets a real
/// error. Debug and sanitizer builds check it, and throw `internal`, since the library never
/// aborts.
#define FERRY_ASSERT(...)                                                                  \
  (!::ferry::kAssertions || (__VA_ARGS__)                                                  \
       ? void()                                                                            \
       : ::ferry::fail(::ferry::ErrorCode::internal, "internal error: {}:{}: expected {}", \
                       __FILE__, __LINE__, #__VA_ARGS__))

namespace ferry::inline base {

#ifdef FERRY_ASSERTIONS
inline constexpr bool kAssertions = true;
#else
inline constexpr bool kAssertions = false;
#endif

}  // namespace ferry::inline base
