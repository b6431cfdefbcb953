#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "ferry/error.h"

namespace ferry {

/// The order of a frame's bytes. Only a model of four channels gets alpha.
enum class PixelFormat {
  rgb,
  bgr,
  rgba,
  bgra,
  grey,
  nv12,  ///< Rows of Y, then half as many rows of U, V pairs; BT.601, with Y from 16 to 235.
};

/// A rectangle of pixels.
struct Region {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// Pixels that are already in memory, as a camera or a video decoder gives them.
struct Frame {
  std::span<const std::uint8_t> pixels;
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::rgb;
  /// Bytes from one row to the next, or 0 if rows are not padded.
  std::size_t stride = 0;
  /// The part to use, as though it were the whole picture.
  std::optional<Region> region = std::nullopt;
  /// NV12's U, V rows, with the same stride, if they do not follow Y's in `pixels`.
  std::span<const std::uint8_t> chroma = {};
};

/// A picture to give to a model: a file, a file's bytes, or a frame. Copies are cheap. Spans are
/// borrowed, and must outlive the call that is given the image.
class FERRY_API Image {
 public:
  /// A JPEG, PNG, WebP, HEIC, AVIF, BMP, GIF, TIFF or PNM file, opened when the image is used.
  template <std::convertible_to<std::filesystem::path> Path>
  Image(const Path& file) : source_(std::filesystem::path(file)) {}

  /// Throws invalid_argument if the frame does not fit its spans, or its region leaves it.
  Image(const Frame& frame);

  // Copied even when moved, so that no image is left with spans into bytes that it gave away.
  Image(const Image&) = default;
  Image& operator=(const Image&) = default;

  /// The contents of an image file, borrowed.
  static Image encoded(std::span<const std::uint8_t> bytes);
  /// The contents of an image file, which the image keeps.
  static Image encoded(std::vector<std::uint8_t>&& bytes);

  /// The same picture, borrowing nothing. Of a frame, only the region is copied.
  [[nodiscard]] Image owned() const;

 private:
  friend struct detail::Access;
  using Source = std::variant<std::filesystem::path, std::span<const std::uint8_t>, Frame>;

  Image(Source source, std::shared_ptr<const void> owner)
      : source_(std::move(source)), owner_(std::move(owner)) {}

  Source source_;
  std::shared_ptr<const void> owner_;
};

}  // namespace ferry
