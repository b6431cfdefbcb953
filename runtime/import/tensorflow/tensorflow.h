#pragma once

#include <filesystem>

#include "import/formats.h"
#include "import/import.h"

namespace ferry::import {

/// Reads a frozen GraphDef, in Format::tensorflow or Format::tensorflow_text.
Network import_tensorflow(const std::filesystem::path& path, Format format,
                          const ImportOptions& options);

}  // namespace ferry::import
