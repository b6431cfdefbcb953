#pragma once

#include <filesystem>
#include <vector>

#include "import/import.h"

namespace ferry::import {

Network import_onnx(const std::filesystem::path& path, const ImportOptions& options);

/// The files that hold the model's external data.
std::vector<std::filesystem::path> onnx_data_files(const std::filesystem::path& path);

}  // namespace ferry::import
