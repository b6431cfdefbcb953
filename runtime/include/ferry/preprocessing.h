#pragma once

#include <array>

namespace ferry {

enum class Interpolation { nearest, bilinear, bicubic };

/// How a picture becomes a model's input: resize, crop the centre, then, for each channel,
/// (pixel * scale - mean) / deviation.
struct Preprocessing {
  /// Scale so that the shorter side has this length. If 0, scale to resize_height x resize_width,
  /// and if those are 0 too, to the model's input.
  int resize_shorter = 0;
  int resize_height = 0;
  int resize_width = 0;
  /// Side of the centre crop, or 0 for none.
  int crop = 0;
  /// Half of an odd margin is rounded down, as in Transformers, and not to even, as in torchvision.
  bool crop_rounds_down = false;
  Interpolation interpolation = Interpolation::bilinear;
  /// Filter as Pillow does when shrinking, and not as OpenCV and TensorFlow do.
  bool antialias = true;

  /// The model takes blue first. `mean` and `deviation` are in the model's order.
  bool bgr = false;
  float scale = 1;
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> deviation = {1, 1, 1};

  /// Bits of a pixel: 8, or 16 to keep all of a 16-bit picture's, so that a pixel runs to 65,535.
  /// An 8-bit picture keeps its values either way.
  int depth = 8;

  bool operator==(const Preprocessing&) const = default;
};

}  // namespace ferry
