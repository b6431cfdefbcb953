#include "base/file.h"
#include "image/formats/formats.h"

namespace ferry::image {

Orientation exif_orientation(Bytes exif) {
  constexpr std::string_view kPrefix("Exif\0\0", 6);
  constexpr unsigned kOrientationTag = 0x0112;
  constexpr unsigned kLongType = 4;
  constexpr std::size_t kEntryBytes = 12;

  if (text_of(exif).starts_with(kPrefix)) exif = exif.subspan(kPrefix.size());
  const bool big_endian = text_of(exif).starts_with("MM");
  if (!big_endian && !text_of(exif).starts_with("II")) return {};
  // Zero past the end, which matches no tag.
  const auto number = [&](std::size_t offset, std::size_t size) {
    std::uint32_t value = 0;
    if (offset + size > exif.size()) return value;
    for (std::size_t i = 0; i < size; ++i) {
      value = value << 8 | exif[offset + (big_endian ? i : size - 1 - i)];
    }
    return value;
  };

  const std::size_t directory = number(4, 4);
  const std::size_t entries = number(directory, 2);
  for (std::size_t i = 0; i < entries; ++i) {
    const std::size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    return Orientation::from_tag(number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2));
  }
  return {};
}

}  // namespace ferry::image
