#include "base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/assert.h"
#include "base/file.h"

namespace ferry::inline base {

Character take_character(std::string_view& text) {
  FERRY_ASSERT(!text.empty());
  std::int32_t code = 0;
  const utf8proc_ssize_t length = utf8proc_iterate(bytes_of(text).data(), std::ssize(text), &code);
  const Character character =
      length > 0 ? Character{text.substr(0, length), code} : Character{text.substr(0, 1)};
  text.remove_prefix(character.bytes.size());
  return character;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text).code) return false;
  }
  return true;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) width += utf8proc_charwidth(take_character(text).code.value_or('?'));
  return width;
}

std::string fold_case(std::string_view text) {
  // Much quicker, for the millions of file names that a truth file may have.
  if (std::ranges::none_of(text, [](char byte) { return (byte & 0x80) != 0; })) {
    std::string lower(text);
    for (char& letter : lower) {
      if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    }
    return lower;
  }
  std::uint8_t* folded = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(bytes_of(text).data(), std::ssize(text), &folded,
                   static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD));
  const std::unique_ptr<void, void (*)(void*)> owner(folded, std::free);
  return std::string(length < 0 ? text : text_of({folded, static_cast<std::size_t>(length)}));
}

}  // namespace ferry::inline base
