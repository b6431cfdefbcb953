#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "image/picture.h"

// One decoder a format. Each is given bytes that start with its signature.
//
// libjpeg and libpng need their error callbacks not to return. Ours throw: the Linux ABIs give C
// code unwind tables, and both libraries keep all their state where a destructor can free it.

namespace ferry::image {

using Bytes = std::span<const std::uint8_t>;

void decode_jpeg(Bytes bytes, Picture& picture, const Needs& needs);
void decode_png(Bytes bytes, Picture& picture, const Needs& needs);
void decode_webp(Bytes bytes, Picture& picture, const Needs& needs);
void decode_heif(Bytes bytes, Picture& picture, const Needs& needs);
void decode_gif(Bytes bytes, Picture& picture, const Needs& needs);
void decode_bmp(Bytes bytes, Picture& picture, const Needs& needs);
void decode_tiff(Bytes bytes, Picture& picture, const Needs& needs);
void decode_pnm(Bytes bytes, Picture& picture, const Needs& needs);

bool is_pnm(Bytes bytes);

/// From an EXIF block, with or without its "Exif" prefix. A damaged block means upright.
Orientation exif_orientation(Bytes exif);

[[noreturn]] void fail_truncated(std::string_view format);
[[noreturn]] void fail_damaged(std::string_view format, std::string_view cause);

}  // namespace ferry::image
