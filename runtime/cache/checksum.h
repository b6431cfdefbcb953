#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "cache/cache.h"

namespace ferry::cache {

/// In lower-case hexadecimal.
std::string sha256(std::span<const std::uint8_t> bytes);

/// A file's SHA-256. With a cache, it is computed again only when the file has changed.
std::string file_sha256(const std::filesystem::path& path, const Cache* cache = nullptr);

/// Changes whenever the file is written to or replaced. Empty if it is not a regular file.
std::string file_stamp(const std::filesystem::path& path);

/// What git calls the file, and so the hub too, unless the file is large.
std::string git_blob_sha1(const std::filesystem::path& path);

inline constexpr std::size_t kSha256Digits = 64;
inline constexpr std::size_t kSha1Digits = 40;

/// Whether all of `text` is lower-case hexadecimal digits.
bool is_hexadecimal(std::string_view text);

}  // namespace ferry::cache
