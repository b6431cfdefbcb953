#pragma once

#include <filesystem>

#include "import/import.h"

namespace ferry::import {

/// Reads a description, with the weights that the options name.
Network import_caffe(const std::filesystem::path& description, const ImportOptions& options);

}  // namespace ferry::import
