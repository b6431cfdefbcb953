#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "ferry/image.h"
#include "ferry/preprocessing.h"

namespace ferry::image {

/// The extent of a model's picture input.
struct InputSize {
  std::int64_t channels = 3;  // 1 or 3.
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// Turns images into one model's input. Any thread may call it. Each thread keeps its own scratch
/// memory from one call to the next. An error about a file starts with the file's path.
class Preprocessor {
 public:
  /// Throws invalid_argument, with both sizes, unless `steps` end at `size`.
  Preprocessor(const Preprocessing& steps, InputSize size);

  /// Of one sample: channels x height x width.
  [[nodiscard]] std::size_t elements() const;

  /// Decodes, resizes and crops, to interleaved channels in the model's order.
  void prepare(const Image& image, std::span<std::uint8_t> pixels) const;

  /// For each channel, the real value of each of prepare()'s pixels.
  [[nodiscard]] std::span<const std::array<float, 256>> values() const { return values_; }

  /// The real values themselves, a channel at a time (CHW).
  void prepare(const Image& image, std::span<float> planes) const;

 private:
  Preprocessing steps_;
  InputSize size_;
  std::vector<std::array<float, 256>> values_;
};

}  // namespace ferry::image
