#pragma once

#include <filesystem>

#include "import/import.h"

namespace ferry::import {

/// Rebuilds a timm or Transformers ResNet from a safetensors file and the JSON files beside it.
/// The input is "input" and the output "logits".
Network import_resnet(const std::filesystem::path& weights, const ImportOptions& options);

}  // namespace ferry::import
