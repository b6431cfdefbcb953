#include <libexif/exif-data.h>

#include <memory>
#include <string>

#include "base/file.h"
#include "base/on_demand.h"
#include "image/formats/formats.h"

namespace ferry::image {

Orientation exif_orientation(Bytes exif) {
  static const OnDemandLibrary library(FERRY_LIBEXIF, "reading a photo's orientation");
  constexpr std::string_view kPrefix("Exif\0\0", 6);
  std::string block(text_of(exif));
  if (!block.starts_with(kPrefix)) block.insert(0, kPrefix);

  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      FERRY_FUNCTION(library, exif_data_new_from_data)(bytes_of(block).data(), block.size()),
      FERRY_FUNCTION(library, exif_data_unref));
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry =
      FERRY_FUNCTION(library, exif_content_get_entry)(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return {};
  return Orientation::from_tag(FERRY_FUNCTION(library, exif_get_short)(
      entry->data, FERRY_FUNCTION(library, exif_data_get_byte_order)(data.get())));
}

}  // namespace ferry::image
