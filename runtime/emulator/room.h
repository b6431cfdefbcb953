#pragma once

#include <cstdint>
#include <memory>

#include "emulator/kernels.h"

namespace ferry::emulator {

/// Owns bytes that are aligned for any kernel, and that are not cleared.
class Room {
 public:
  /// What it held is lost if it has to grow.
  template <class T>
  T* take(std::int64_t count) {
    const auto lines = static_cast<std::int64_t>(count * sizeof(T) / sizeof(Sums)) + 1;
    if (lines > lines_) {
      memory_.reset();
      lines_ = 0;
      memory_ = std::make_unique_for_overwrite<Sums[]>(lines);
      lines_ = lines;
    }
    return reinterpret_cast<T*>(memory_.get());
  }

 private:
  std::unique_ptr<Sums[]> memory_;
  std::int64_t lines_ = 0;
};

}  // namespace ferry::emulator
