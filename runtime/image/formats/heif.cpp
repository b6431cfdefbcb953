#include <libheif/heif.h>

#include <algorithm>
#include <memory>
#include <new>

#include "base/on_demand.h"
#include "image/formats/formats.h"

// HEIC and AVIF. libheif applies the file's own rotation and mirroring, which overrule EXIF's.

namespace ferry::image {
namespace {

const OnDemandLibrary& libheif() {
  static const OnDemandLibrary library = [] {
    const OnDemandLibrary opened(FERRY_LIBHEIF, "reading HEIC and AVIF");
#if LIBHEIF_HAVE_VERSION(1, 13, 0)
    FERRY_FUNCTION(opened, heif_init)(nullptr);
#endif
    return opened;
  }();
  return library;
}

#define HEIF_FUNCTION(name) FERRY_FUNCTION(libheif(), heif_##name)

template <class T, class Release>
std::unique_ptr<T, Release> own_heif(T* object, Release release) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, release};
}

void check_heif(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  if (error.subcode == heif_suberror_End_of_data) fail_truncated("HEIC or AVIF");
  if (error.code == heif_error_Unsupported_feature ||
      error.code == heif_error_Unsupported_filetype) {
    fail(ErrorCode::unsupported, "is a kind of HEIC or AVIF image that libheif does not read: {}",
         error.message);
  }
  fail_damaged("HEIC or AVIF", error.message);
}

void copy_heif(const heif_image* image, int channels, Picture& picture, const Needs& needs) {
  constexpr heif_channel kAll = heif_channel_interleaved;
  int stride = 0;
  const std::uint8_t* row = HEIF_FUNCTION(image_get_plane_readonly)(image, kAll, &stride);
  const int bits = HEIF_FUNCTION(image_get_bits_per_pixel_range)(image, kAll);
  if (row == nullptr || (picture.stored_deep && (bits <= 8 || bits > 16))) {
    fail_damaged("HEIC or AVIF", "its pixels are not as its header says");
  }
  picture.allocate(HEIF_FUNCTION(image_get_width)(image, kAll),
                   HEIF_FUNCTION(image_get_height)(image, kAll),
                   pixel_bytes_of(/*colour=*/true, picture.stored_deep && needs.deep));
  if (picture.stored_deep) picture.clear();
  for (int y = 0; y < picture.layout.height; ++y, row += stride) {
    if (!picture.stored_deep) {
      std::copy_n(row, picture.stride(), picture.at(0, y));
      continue;
    }
    for (int c = 0; c < channels; ++c) {
      picture.put(0, y, c,
                  {.first = reinterpret_cast<const std::uint16_t*>(row) + c,
                   .count = static_cast<std::size_t>(picture.layout.width),
                   .step = static_cast<std::size_t>(channels),
                   .white = (1U << bits) - 1});
    }
  }
}

}  // namespace

void decode_heif(Bytes bytes, Picture& picture, const Needs& needs) {
  const auto file = own_heif(HEIF_FUNCTION(context_alloc)(), HEIF_FUNCTION(context_free));
#if LIBHEIF_HAVE_VERSION(1, 13, 0)
  HEIF_FUNCTION(context_set_max_decoding_threads)(file.get(), 0);  // Ours are busy already.
#endif
  check_heif(HEIF_FUNCTION(context_read_from_memory_without_copy)(file.get(), bytes.data(),
                                                                  bytes.size(), nullptr));
  heif_image_handle* primary = nullptr;
  check_heif(HEIF_FUNCTION(context_get_primary_image_handle)(file.get(), &primary));
  const auto handle = own_heif(primary, HEIF_FUNCTION(image_handle_release));
  check_picture_size(HEIF_FUNCTION(image_handle_get_width)(primary),
                     HEIF_FUNCTION(image_handle_get_height)(primary));

  picture.stored_deep = HEIF_FUNCTION(image_handle_get_luma_bits_per_pixel)(primary) > 8;
  const bool alpha = needs.alpha && HEIF_FUNCTION(image_handle_has_alpha_channel)(primary) != 0;
  const heif_chroma deep_form =
      alpha ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RRGGBB_LE;
  heif_image* decoded = nullptr;
  check_heif(HEIF_FUNCTION(decode_image)(
      primary, &decoded, heif_colorspace_RGB,
      picture.stored_deep ? deep_form : heif_chroma_interleaved_RGBA, nullptr));
  copy_heif(own_heif(decoded, HEIF_FUNCTION(image_release)).get(), alpha ? 4 : 3, picture, needs);
}

}  // namespace ferry::image
