#pragma once

#include <cstdint>
#include <string_view>

#include "ferry/preprocessing.h"

namespace ferry::image {

/// "torchvision", "caffe", "tf", "unit" or "none", for a model that takes `height` x `width`
/// pixels. Any other name is an invalid_argument that lists these.
Preprocessing preprocessing_preset(std::string_view name, std::int64_t height, std::int64_t width);

}  // namespace ferry::image
