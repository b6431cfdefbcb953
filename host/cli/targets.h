#pragma once

#include <filesystem>
#include <span>

#include "cli/arguments.h"

namespace ferry::cli {

/// Whether `run` writes a mask, not an array, to this file.
bool is_mask(const std::filesystem::path& file);

/// Throws if a file that -o, --save-calibration, --report or --trace names could not be written, or
/// would replace one that the user means to keep. It comes before the long work. `tensors` are the
/// files of `run`, which only the model's outputs tell from their names.
void check_targets(const Arguments& arguments, std::span<const std::filesystem::path> tensors = {});

}  // namespace ferry::cli
