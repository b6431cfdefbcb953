#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "image/formats/formats.h"

namespace ferry::image {

/// Decodes `file` with libavcodec's `decoder`. `format` is for messages. If there are `masks`, they
/// say which bits of each stored pixel are red, green, blue and, if there are four, alpha.
void decode_with_avcodec(const char* decoder, std::string_view format, Bytes file, Picture& picture,
                         const Needs& needs, std::span<const std::uint32_t> masks = {});

}  // namespace ferry::image
