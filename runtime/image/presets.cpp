#include "image/presets.h"

#include "base/fail.h"
#include "image/picture.h"

namespace ferry::image {
namespace {

/// ImageNet's custom: the central 224 of 256, or AlexNet's 227 of 256.
Preprocessing with_centre_crop(Preprocessing steps, std::int64_t height, std::int64_t width) {
  if (height != width || height > kMaxSide) return steps;
  steps.crop = static_cast<int>(height);
  steps.resize_shorter = steps.crop == 227 ? 256 : steps.crop * 256 / 224;
  return steps;
}

}  // namespace

Preprocessing preprocessing_preset(std::string_view name, std::int64_t height, std::int64_t width) {
  if (name == "torchvision") {
    return with_centre_crop({.scale = 1.0F / 255,
                             .mean = {0.485F, 0.456F, 0.406F},
                             .deviation = {0.229F, 0.224F, 0.225F}},
                            height, width);
  }
  if (name == "caffe") {
    return with_centre_crop({.crop_rounds_down = true,
                             .antialias = false,
                             .bgr = true,
                             .mean = {103.939F, 116.779F, 123.68F}},
                            height, width);
  }
  if (name == "tf") {
    return with_centre_crop({.crop_rounds_down = true,
                             .antialias = false,
                             .mean = {127.5F, 127.5F, 127.5F},
                             .deviation = {127.5F, 127.5F, 127.5F}},
                            height, width);
  }
  if (name == "unit") return {.scale = 1.0F / 255};
  if (name == "none") return {};
  fail(ErrorCode::invalid_argument,
       "there is no preprocessing called \"{}\"\nchoose torchvision, caffe, tf, unit or none",
       name);
}

}  // namespace ferry::image
