#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "base/fail.h"
#include "base/integers.h"
#include "image/formats/avcodec.h"

// libavcodec decodes the pixels. It is stricter about the header than other readers are, and takes
// a file that is cut short for one with no padding, so the header is checked and tidied first.

namespace ferry::image {
namespace {

#pragma pack(push, 1)
struct BmpHeader {
  char signature[2];
  std::uint32_t file_bytes;
  std::uint32_t reserved;
  std::uint32_t pixels_start;
  std::uint32_t info_bytes;  // From this field on.
  std::int32_t width;
  std::int32_t height;
  std::uint16_t planes;
  std::uint16_t bits;
  std::uint32_t compression;
  std::uint32_t pixel_bytes;
  std::uint32_t resolution[2];
  std::uint32_t colours;
  std::uint32_t important_colours;
  std::uint32_t red, green, blue, alpha;
};
#pragma pack(pop)

enum BmpCompression : std::uint32_t { kPlain, kRuns8, kRuns4, kMasks, kAlphaMasks = 6 };

constexpr std::uint32_t kFileHeaderBytes = offsetof(BmpHeader, info_bytes);
constexpr std::uint32_t kCoreInfoBytes = 12;  // OS/2's, with 16-bit sizes.
constexpr std::uint32_t kPlainInfoBytes = 40;
constexpr std::int32_t kLongestRun = 255;

/// Returns the masks, which libavcodec knows only a few of.
std::vector<std::uint32_t> tidy(BmpHeader& header, std::size_t file_bytes) {
  const std::int64_t height = std::abs(std::int64_t{header.height});
  check_picture_size(header.width, height);
  const bool masked = header.compression == kMasks || header.compression == kAlphaMasks;
  if (masked ? header.bits != 16 && header.bits != 32 : header.compression > kMasks) {
    fail(ErrorCode::unsupported, "is a {}-bit BMP with compression {}, which Ferry does not read",
         +header.bits, +header.compression);
  }
  std::vector<std::uint32_t> masks;
  if (masked) {
    masks = {header.red, header.green, header.blue};
    const bool has_alpha = header.info_bytes >= 56 || header.compression == kAlphaMasks;
    if (has_alpha && header.alpha != 0) masks.push_back(+header.alpha);
    if (header.bits == 16 && std::ranges::max(masks) > 0xFFFF)
      fail_damaged("BMP", "a mask is too wide");
    header.compression = kPlain;
  }

  const std::uint32_t most = header.bits <= 8 ? 1U << header.bits : 0;
  header.colours = header.colours == 0 ? most : std::min(+header.colours, most);
  header.planes = 1;
  // Some writers leave the palette out of the pixels' offset, and some cut it short.
  const std::uint32_t palette_start = kFileHeaderBytes + header.info_bytes;
  if (header.pixels_start <= palette_start)
    header.pixels_start = palette_start + 4 * header.colours;
  header.colours = std::min(+header.colours, (header.pixels_start - palette_start) / 4);
  if (masked) header.info_bytes = kPlainInfoBytes;

  const std::int64_t row = divide_up(std::int64_t{header.width} * header.bits, 8);
  const std::int64_t needed =
      header.compression == kPlain ? round_up(row, 4) * (height - 1) + row : header.pixel_bytes;
  if (header.pixels_start + needed > static_cast<std::int64_t>(file_bytes)) fail_truncated("BMP");
  return masks;
}

/// libavcodec has no 2-bit form, so each index gets 4. The rows' padding becomes pixels.
void widen_indexes(BmpHeader& header, std::vector<std::uint8_t>& file) {
  const std::vector<std::uint8_t> packed(file.begin() + header.pixels_start, file.end());
  file.resize(header.pixels_start);
  for (const unsigned four : packed) {
    for (const unsigned two : {four >> 4, four & 15}) file.push_back((two & 12) << 2 | (two & 3));
  }
  header.bits = 4;
  header.width = static_cast<std::int32_t>(round_up(+header.width, 16));
}

}  // namespace

void decode_bmp(Bytes bytes, Picture& picture, const Needs& needs) {
  BmpHeader header{};
  const std::size_t length = std::min(bytes.size(), sizeof header);
  std::memcpy(&header, bytes.data(), length);
  std::vector<std::uint32_t> masks;
  std::vector<std::uint8_t> file(bytes.size() + 3);  // The last row may lack its padding.
  std::ranges::copy(bytes, file.begin());
  std::int32_t width = header.width;
  if (header.info_bytes == kCoreInfoBytes) {
    BmpHeader widened = {.pixels_start = header.pixels_start,
                         .width = header.width & 0xFFFF,
                         .height = header.width >> 16 & 0xFFFF,
                         .bits = static_cast<std::uint16_t>(header.height >> 16)};
    tidy(widened, bytes.size());
    width = widened.width;
  } else {
    masks = tidy(header, bytes.size());
    if (header.bits == 2) widen_indexes(header, file);
    // libavcodec would drop the whole of a run that passes the end of its row.
    if (header.compression != kPlain) header.width += kLongestRun;
  }
  header.file_bytes = file.size();
  std::memcpy(file.data(), &header, length);
  decode_with_avcodec("bmp", "BMP", file, picture, needs, masks);
  picture.layout.width = width;
}

}  // namespace ferry::image
