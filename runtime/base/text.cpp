#include "base/text.h"

#include <fmt/core.h>

#include <bit>

#include "base/csv.h"
#include "base/fail.h"
#include "base/unicode.h"

namespace ferry::inline base {
namespace {

/// C0 and C1 codes, Unicode's line breaks, and the marks that reorder a line.
bool is_control(std::int32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto [bytes, code] = take_character(text);
    if (code && !is_control(*code)) {
      result += bytes;
      continue;
    }
    for (const char byte : bytes) result += fmt::format("\\x{:02x}", byte & 0xFF);
  }
  return result;
}

void check_json_depth(std::string_view text) {
  constexpr int kMaxDepth = 64;
  std::int64_t depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '"') quoted = !quoted;
    if (quoted) {
      if (letter == '\\') ++i;
    } else if (letter == ']' || letter == '}') {
      --depth;
    } else if ((letter == '[' || letter == '{') && ++depth > kMaxDepth) {
      fail(ErrorCode::limit_exceeded, "nests deeper than the limit of {}", kMaxDepth);
    }
  }
}

std::string csv_field(std::string_view text) {
  std::string field = printable(text);
  const std::size_t first = field.find_first_not_of(' ');
  if (first != std::string::npos && field.find_first_of("=+-@") == first) field.insert(0, "'");
  // Semicolons too, since spreadsheets in many countries split at them.
  return field.find_first_of(",;\"") == std::string::npos ? field : csv_quoted(field);
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  const int unit = static_cast<int>(std::bit_width(bytes) - 1) / 10;
  return fmt::format("{:.1f} {}iB",
                     static_cast<double>(bytes) / static_cast<double>(1ULL << (10 * unit)),
                     " KMGTPE"[unit]);
}

}  // namespace ferry::inline base
