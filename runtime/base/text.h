#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// File names, labels and node names may hold any bytes. These keep them text, wherever they go.

namespace ferry::inline base {

/// For a terminal: control codes, and bytes that are not UTF-8, are spelled as \xNN.
std::string printable(std::string_view text);

/// Throws limit_exceeded past 64 levels. The JSON library copies, compares and prints by recursion.
void check_json_depth(std::string_view text);

/// A printable CSV field, quoted if need be, that no spreadsheet takes for a formula.
std::string csv_field(std::string_view text);

/// Of an error's message, the part that says what failed, without the advice.
inline std::string_view first_line(std::string_view text) {
  return text.substr(0, text.find('\n'));
}

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

/// Such as "512 B" or "2.9 GiB".
std::string format_bytes(std::uint64_t bytes);

}  // namespace ferry::inline base
