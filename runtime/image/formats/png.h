#pragma once

#include <png.h>

#include "image/formats/formats.h"

namespace ferry::image {

/// libpng reading from memory, with its errors thrown.
class PngReader {
 public:
  explicit PngReader(Bytes bytes) : rest_(bytes) {}
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  /// Reads up to the pixels, and checks their number.
  void read_header();
  /// Reads the rest, after the caller has chosen transforms that give rows of `row_bytes`.
  void read_pixels(std::uint8_t* rows, std::size_t row_bytes);

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  Bytes rest_;
};

}  // namespace ferry::image
