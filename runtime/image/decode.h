#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "ferry/image.h"
#include "image/picture.h"

namespace ferry::image {

/// The format is told by content, and an animation gives its first frame.
void decode(const Image& image, Picture& picture, const Needs& needs = {});

bool has_image_extension(const std::filesystem::path& file);

/// Whether the name or else the first bytes are an image's, even in a format that Ferry refuses.
bool looks_like_image(const std::filesystem::path& file);

}  // namespace ferry::image
