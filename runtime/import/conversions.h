#pragma once

#include <filesystem>

namespace ferry::import {

/// Models that Ferry recognises and does not read.
enum class Foreign {
  saved_model,
  keras,
  keras_weights,
  tflite,
  pytorch,
  torchscript,
  torch_export,
  transformers_pickle,
  paddle,
  ort,
  openvino,
};

/// Throws an error that says what `path` is, with the command that turns it into a readable model.
[[noreturn]] void advise_conversion(const std::filesystem::path& path, Foreign kind);

}  // namespace ferry::import
