#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// UTF-8, through utf8proc. Each function takes any bytes.

namespace ferry::inline base {

struct Character {
  std::string_view bytes;
  std::optional<std::int32_t> code;  // None for a byte that starts no valid sequence.
};

/// Removes the first character from `text`, which is not empty.
Character take_character(std::string_view& text);

bool is_utf8(std::string_view text);

/// The columns that printable text takes on a terminal.
std::size_t display_width(std::string_view text);

/// Case-folded and in NFC, or as it is if it is not UTF-8.
std::string fold_case(std::string_view text);

}  // namespace ferry::inline base
