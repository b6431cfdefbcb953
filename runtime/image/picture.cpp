#include "image/picture.h"

#include <algorithm>

#include "base/assert.h"
#include "base/fail.h"

namespace ferry::image {
namespace {

template <class Sample>
void put_scaled(const SampleRun& in, Sample* out, std::size_t step, unsigned white) {
  // Pillow widens samples of under 8 bits by rounding down.
  const unsigned half = in.white < 0xFF ? 0 : in.white / 2;
  for (std::size_t i = 0; i < in.count; ++i) {
    const unsigned sample = std::min<unsigned>(in.first[i * in.step], in.white);
    out[i * step] = in.white == white ? sample : (sample * white + half) / in.white;
  }
}

template <class Sample>
void replace_with_luma(Sample* pixels, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const Sample* colour = pixels + i * 4;
    pixels[i] = (colour[0] * 19595U + colour[1] * 38470U + colour[2] * 7471U + 0x8000) >> 16;
  }
}

}  // namespace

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

void Picture::clear() { std::fill_n(pixels_.data(), size(), 0xFF); }

void Picture::put(std::int64_t x, std::int64_t y, int channel, const SampleRun& samples) {
  FERRY_ASSERT(channel < channels() && samples.white > 0);
  if (is_deep()) {
    put_scaled(samples, reinterpret_cast<std::uint16_t*>(at(x, y)) + channel, channels(), white());
  } else {
    put_scaled(samples, at(x, y) + channel, channels(), white());
  }
}

void Picture::make_grey() {
  if (channels() == 1) return;
  const std::size_t count = size() / pixel_bytes_;
  if (is_deep()) {
    replace_with_luma(reinterpret_cast<std::uint16_t*>(pixels_.data()), count);
  } else {
    replace_with_luma(pixels_.data(), count);
  }
  pixel_bytes_ = pixel_bytes_of(/*colour=*/false, is_deep());
}

}  // namespace ferry::image
