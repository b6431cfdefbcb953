#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ferry::data {

struct DecodedText {
  std::string utf8;
  std::string encoding;  // That it came in, such as "UTF-16LE" or "windows-1251".
};

/// Converts bytes that are not UTF-8, from the encoding that ICU finds likeliest. Gives nothing if
/// they are not text.
std::optional<DecodedText> decode_text(std::string_view bytes);

}  // namespace ferry::data
