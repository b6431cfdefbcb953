#include "image/picture.h"

#include "base/fail.h"

namespace ferry::image {

void check_picture_size(std::int64_t width, std::int64_t height) {
  if (width <= 0 || height <= 0) {
    fail(ErrorCode::invalid_data, "the picture is {} x {} pixels, so it is empty", width, height);
  }
  if (width > kMaxSide || height > kMaxSide || width * height > kMaxPixels) {
    fail(ErrorCode::limit_exceeded,
         "the picture is {} x {} pixels, past the limit of {} million in all and {} a side", width,
         height, kMaxPixels / 1'000'000, kMaxSide);
  }
}

std::uint8_t* Scratch::reserve(std::size_t bytes) {
  if (bytes + kSlack > capacity_) {
    *this = {};  // Never holds both blocks.
    bytes_ = std::make_unique_for_overwrite<std::uint8_t[]>(bytes + kSlack);
    capacity_ = bytes + kSlack;
  }
  return bytes_.get();
}

void Scratch::trim() {
  constexpr std::size_t kWorthKeeping = std::size_t{64} << 20;
  if (capacity_ > kWorthKeeping) *this = {};
}

Orientation Orientation::from_tag(unsigned tag) {
  return {.mirror_columns = tag == 2 || tag == 3 || tag == 7 || tag == 8,
          .mirror_rows = tag == 3 || tag == 4 || tag == 6 || tag == 7,
          .transpose = tag >= 5 && tag <= 8};
}

void Picture::allocate(std::int64_t width, std::int64_t height, int pixel_bytes) {
  check_picture_size(width, height);
  layout = {static_cast<int>(width), static_cast<int>(height)};
  allocate({0, 0, layout.width, layout.height}, pixel_bytes);
}

void Picture::allocate(const Region& window, int pixel_bytes) {
  window_ = window;
  pixel_bytes_ = pixel_bytes;
  pixels_.reserve(size());
}

void Picture::make_grey() {
  if (pixel_bytes_ == kGrey) return;
  pixel_bytes_ = kGrey;
  std::uint8_t* const pixels = pixels_.data();
  const std::size_t count = size();
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint8_t* colour = pixels + i * kColour;
    pixels[i] = (colour[0] * 19595 + colour[1] * 38470 + colour[2] * 7471 + 0x8000) >> 16;
  }
}

}  // namespace ferry::image
