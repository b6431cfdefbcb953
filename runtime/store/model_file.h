#pragma once

#include <filesystem>

#include "graph/network.h"

// A .ferry file is a Network, whole: a protobuf description, the arrays that it points to, and a
// checksum. Every version that was ever released must go on opening. docs/model-format.md has the
// format.

namespace ferry::store {

/// Whether `path` is a readable file that starts as a .ferry file of any version does.
bool is_model_file(const std::filesystem::path& path);

/// Checks the checksum and the whole graph. The result no longer depends on the file.
Network read_model_file(const std::filesystem::path& path);

/// The same, for a file's bytes, which must be aligned for floats.
Network parse_model_file(const SharedBytes& bytes);

/// Writes a float or quantised network, whole or not at all. Equal networks give equal bytes.
void write_model_file(const std::filesystem::path& path, const Network& network);

}  // namespace ferry::store
