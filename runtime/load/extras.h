#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ferry/preprocessing.h"

namespace ferry::load {

/// What the command line can ask for, and Options cannot.
struct Extras {
  /// Changes the preprocessing that the model or Options::preprocessing gives.
  std::function<void(Preprocessing&)> adjust;
  bool adjusts_values = false;  // It sets the scale, the mean or the deviation.
  bool adjusts_fit = false;
  /// Calibration data by input name, in place of Options::calibrate.
  std::map<std::string, std::filesystem::path> sample_files;
  std::optional<std::size_t> holdout;
  /// The answers do not matter, so a model with no calibration is calibrated on noise.
  bool timing_only = false;
  /// Quantise again, and cache nothing.
  bool afresh = false;
  /// Words the advice for a float model that has nothing to calibrate with.
  std::string (*calibration_advice)(std::string_view model, bool has_preprocessing) = nullptr;
};

}  // namespace ferry::load
