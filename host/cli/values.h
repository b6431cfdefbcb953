#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

// Options' values, as people type them. Each throws invalid_argument, saying what it expected.

namespace ferry::cli {

/// Without `characters` at either end.
std::string_view trimmed(std::string_view text, std::string_view characters = " ");

/// Decimal, within [least, most].
std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most);

/// Such as 0.5, 1e-3 or 1/255.
double parse_number(std::string_view text);
double parse_positive(std::string_view text);

/// Such as 2G, 512MiB or 1.5gb. Units are powers of 1,024.
std::uint64_t parse_bytes(std::string_view text);

/// Such as 1x3x224x224, 1,3,224,224 or (1, 3, 224, 224).
std::vector<std::int64_t> parse_dimensions(std::string_view text);

/// One number for all channels, or three with commas between.
std::array<float, 3> parse_channels(std::string_view text);

}  // namespace ferry::cli
