#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "base/fail.h"
#include "base/integers.h"
#include "image/formats/formats.h"

namespace ferry::image {
namespace {

enum class Compression : std::uint32_t { none = 0, rle8 = 1, rle4 = 2, masks = 3, alpha_masks = 6 };

constexpr std::size_t kFileHeaderBytes = 14;
constexpr std::uint32_t kCoreHeaderBytes = 12;  // OS/2's, with 16-bit sizes.
constexpr std::uint32_t kInfoHeaderBytes = 40;

Bytes slice(Bytes bytes, std::size_t offset, std::size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) fail_truncated("BMP");
  return bytes.subspan(offset, size);
}

std::uint32_t little_endian(Bytes bytes) {
  std::uint32_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) value = value << 8 | bytes[i];
  return value;
}

struct Bitmap {
  std::int64_t width = 0;
  std::int64_t height = 0;
  bool top_down = false;
  std::size_t bits = 0;
  Compression compression = Compression::none;
  std::array<std::uint32_t, 3> masks = {0xFF0000, 0xFF00, 0xFF};
  std::array<std::array<std::uint8_t, kColour>, 256> palette = {};
  Bytes pixels;

  [[nodiscard]] bool run_length_coded() const {
    return (compression == Compression::rle8 && bits == 8) ||
           (compression == Compression::rle4 && bits == 4);
  }
  [[nodiscard]] std::int64_t row(std::int64_t stored) const {
    return top_down ? stored : height - 1 - stored;
  }
  /// The `i`th palette index in `packed`, whose bytes hold the first in their highest bits.
  [[nodiscard]] unsigned index(Bytes packed, std::size_t i) const {
    return packed[i * bits / 8] >> (8 - bits - i * bits % 8) & ((1U << bits) - 1);
  }
  void paint(unsigned entry, std::uint8_t* pixel) const {
    std::copy_n(palette[entry].begin(), kColour, pixel);
  }
};

Bitmap read_header(Bytes bytes) {
  const auto field = [&](std::size_t offset, std::size_t size) {
    return little_endian(slice(bytes, offset, size));
  };
  const std::uint32_t header_bytes = field(14, 4);
  const bool core = header_bytes == kCoreHeaderBytes;
  if (!core && header_bytes < kInfoHeaderBytes) fail_damaged("BMP", "its header is too short");

  Bitmap bitmap;
  bitmap.width = static_cast<std::int32_t>(field(18, core ? 2 : 4));
  bitmap.height = static_cast<std::int32_t>(core ? field(20, 2) : field(22, 4));
  bitmap.top_down = bitmap.height < 0;
  bitmap.height = std::abs(bitmap.height);
  bitmap.bits = field(core ? 24 : 28, 2);
  if (!core) bitmap.compression = static_cast<Compression>(field(30, 4));

  const bool has_masks =
      bitmap.compression == Compression::masks || bitmap.compression == Compression::alpha_masks;
  const bool known_depth =
      bitmap.bits == 24 || (std::has_single_bit(bitmap.bits) && bitmap.bits <= 32);
  if (!known_depth ||
      !(bitmap.compression == Compression::none || has_masks || bitmap.run_length_coded())) {
    fail(ErrorCode::unsupported, "is a {}-bit BMP with compression {}, which Ferry does not read",
         bitmap.bits, static_cast<std::uint32_t>(bitmap.compression));
  }
  if (bitmap.bits == 16) bitmap.masks = {0x7C00, 0x03E0, 0x001F};
  if (has_masks) bitmap.masks = {field(54, 4), field(58, 4), field(62, 4)};

  std::size_t palette_end = kFileHeaderBytes + header_bytes;
  if (bitmap.bits <= 8) {
    const std::uint32_t most = 1U << bitmap.bits;
    const std::uint32_t stated = core ? 0 : field(46, 4);
    for (std::uint32_t i = 0; i < (stated == 0 ? most : std::min(stated, most)); ++i) {
      const Bytes bgr = slice(bytes, palette_end, core ? 3 : 4);
      bitmap.palette[i] = {bgr[2], bgr[1], bgr[0], 0};
      palette_end += bgr.size();
    }
  }
  // Some writers leave the palette out of the pixels' offset.
  const bool short_offset = field(10, 4) <= kFileHeaderBytes + header_bytes;
  const std::size_t start = short_offset ? palette_end : field(10, 4);
  if (start > bytes.size()) fail_truncated("BMP");
  bitmap.pixels = bytes.subspan(start);
  return bitmap;
}

unsigned masked_level(std::uint32_t value, std::uint32_t mask) {
  return mask == 0 ? 0 : std::uint64_t{value & mask} * 255 / mask;
}

void read_rows(const Bitmap& bitmap, Picture& picture) {
  const std::size_t width = bitmap.width;
  const std::size_t row_bytes = divide_up(width * bitmap.bits, 8);
  const std::size_t pixel_bytes = bitmap.bits / 8;
  const bool plain_bgr = bitmap.bits >= 24 && bitmap.masks == Bitmap{}.masks;
  for (std::int64_t y = 0; y < bitmap.height; ++y) {
    const Bytes row = slice(bitmap.pixels, y * round_up(row_bytes, 4), row_bytes);
    std::uint8_t* pixel = picture.at(0, bitmap.row(y));
    for (std::size_t x = 0; x < width; ++x, pixel += kColour) {
      const Bytes stored = row.subspan(x * pixel_bytes, pixel_bytes);
      if (bitmap.bits <= 8) {
        bitmap.paint(bitmap.index(row, x), pixel);
      } else if (plain_bgr) {
        set_colour(pixel, stored[2], stored[1], stored[0]);
      } else {
        const std::uint32_t value = little_endian(stored);
        set_colour(pixel, masked_level(value, bitmap.masks[0]),
                   masked_level(value, bitmap.masks[1]), masked_level(value, bitmap.masks[2]));
      }
    }
  }
}

void read_runs(const Bitmap& bitmap, Picture& picture) {
  enum Escape : std::uint8_t { kEndOfRow, kEndOfPicture, kMove };
  for (std::size_t i = 0; i < picture.size(); i += kColour) bitmap.paint(0, picture.at(0, 0) + i);

  std::size_t offset = 0;
  const auto take = [&](std::size_t size) {
    return slice(bitmap.pixels, std::exchange(offset, offset + size), size);
  };
  std::int64_t x = 0;
  std::int64_t y = 0;
  const auto put = [&](unsigned entry) {
    if (x < bitmap.width) bitmap.paint(entry, picture.at(x, bitmap.row(y)));
    ++x;
  };
  while (y < bitmap.height - 1 || (y < bitmap.height && x < bitmap.width)) {
    const Bytes code = take(2);
    if (code[0] > 0) {
      for (std::size_t i = 0; i < code[0]; ++i) {
        put(bitmap.index(code.last(1), i % (8 / bitmap.bits)));
      }
    } else if (code[1] == kEndOfRow) {
      x = 0;
      ++y;
    } else if (code[1] == kEndOfPicture) {
      return;
    } else if (code[1] == kMove) {
      const Bytes step = take(2);
      x += step[0];
      y += step[1];
    } else {
      const Bytes literal = take(round_up(code[1] * bitmap.bits, 16) / 8);
      for (std::size_t i = 0; i < code[1]; ++i) put(bitmap.index(literal, i));
    }
  }
}

}  // namespace

void decode_bmp(Bytes bytes, Picture& picture) {
  const Bitmap bitmap = read_header(bytes);
  picture.allocate(bitmap.width, bitmap.height, kColour);
  if (bitmap.run_length_coded()) {
    read_runs(bitmap, picture);
  } else {
    read_rows(bitmap, picture);
  }
}

}  // namespace ferry::image
