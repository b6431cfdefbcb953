#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "hub/cache.h"

namespace ferry {

/// In lower-case hexadecimal.
std::string sha256(std::span<const std::uint8_t> bytes);

/// A file's SHA-256. With a cache, it is computed again only when the file has changed.
std::string file_sha256(const std::filesystem::path& path, const Cache* cache = nullptr);

}  // namespace ferry
