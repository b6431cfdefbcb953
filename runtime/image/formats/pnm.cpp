#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/file.h"
#include "image/formats/avcodec.h"

namespace ferry::image {
namespace {

constexpr std::string_view kPnmSpaces = " \t\n\v\f\r";

/// Takes a number of the header, or gives 0.
std::int64_t take_pnm_number(std::string_view& text) {
  const auto skip_to = [&](std::size_t place) { text.remove_prefix(std::min(place, text.size())); };
  for (skip_to(text.find_first_not_of(kPnmSpaces)); text.starts_with('#');
       skip_to(text.find_first_not_of(kPnmSpaces))) {
    skip_to(text.find_first_of("\r\n"));
  }
  std::int64_t number = 0;
  skip_to(std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data());
  return number;
}

}  // namespace

bool is_pnm(Bytes bytes) {
  if (bytes.size() < 4 || bytes[0] != 'P' || bytes[1] < '1' || bytes[1] > '6') return false;
  // Two letters are a weak signature, so a size or a comment must follow.
  const std::size_t next = text_of(bytes).find_first_not_of(kPnmSpaces, 2);
  return next > 2 && next < bytes.size() && (std::isdigit(bytes[next]) != 0 || bytes[next] == '#');
}

void decode_pnm(Bytes bytes, Picture& picture, const Needs& needs) {
  // libavcodec would fill a frame of any size before it found that the pixels are missing.
  std::string_view rest = text_of(bytes).substr(2);
  const std::int64_t width = take_pnm_number(rest);
  const std::int64_t height = take_pnm_number(rest);
  check_picture_size(width, height);
  if (width * height > 8 * std::ssize(rest)) fail_truncated("PNM");
  decode_with_avcodec("ppm", "PNM", bytes, picture, needs);
}

}  // namespace ferry::image
