#include <algorithm>
#include <vector>

#include "image/formats/formats.h"

namespace ferry::image {
namespace {

bool is_space(std::uint8_t byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }
bool is_digit(std::uint8_t byte) { return byte >= '0' && byte <= '9'; }

class PnmReader {
 public:
  explicit PnmReader(Bytes bytes) : kind_(bytes[1] - '0'), rest_(bytes.subspan(2)) {}

  void read(Picture& picture) {
    const bool bilevel = kind_ == 1 || kind_ == 4;
    const bool colour = kind_ == 3 || kind_ == 6;
    const bool as_text = kind_ <= 3;
    const std::int64_t width = number();
    const std::int64_t height = number();
    const std::int64_t white = bilevel ? 1 : number();
    if (white < 1 || white > 65535) fail_damaged("PNM", "its largest value is not 1 to 65535");
    if (!as_text) next();  // Exactly one space ends the header.
    picture.allocate(width, height, colour ? kColour : kGrey);

    std::vector<std::uint8_t> levels(white + 1);
    for (std::int64_t i = 0; i <= white; ++i) levels[i] = (i * 255 + white / 2) / white;
    if (bilevel) std::swap(levels[0], levels[1]);

    std::uint8_t bits = 0;
    const auto sample = [&](std::int64_t x) -> std::int64_t {
      if (as_text) return number(bilevel ? 1 : kMaxDigits);
      if (bilevel && x % 8 == 0) bits = next();
      if (bilevel) return bits >> (7 - x % 8) & 1;
      const int high = white > 255 ? next() : 0;
      return high << 8 | next();
    };
    for (std::int64_t y = 0; y < height; ++y) {
      std::uint8_t* pixel = picture.at(0, y);
      for (std::int64_t x = 0; x < width; ++x, pixel += picture.pixel_bytes()) {
        for (int c = 0; c < (colour ? 3 : 1); ++c) pixel[c] = levels[std::min(sample(x), white)];
      }
    }
  }

 private:
  static constexpr int kMaxDigits = 18;

  std::uint8_t next() {
    if (rest_.empty()) fail_truncated("PNM");
    const std::uint8_t byte = rest_.front();
    rest_ = rest_.subspan(1);
    return byte;
  }

  /// Skips spaces and comments.
  std::int64_t number(int digits = kMaxDigits) {
    std::uint8_t byte = next();
    for (bool comment = false; comment || byte == '#' || is_space(byte); byte = next()) {
      comment = (comment || byte == '#') && byte != '\n' && byte != '\r';
    }
    if (!is_digit(byte)) fail_damaged("PNM", "there is text where a number should be");
    std::int64_t value = byte - '0';
    while (--digits > 0 && !rest_.empty() && is_digit(rest_.front())) {
      value = value * 10 + (next() - '0');
    }
    return value;
  }

  int kind_;  // P1 to P6.
  Bytes rest_;
};

}  // namespace

bool is_pnm(Bytes bytes) {
  if (bytes.size() < 4 || bytes[0] != 'P' || bytes[1] < '1' || bytes[1] > '6') return false;
  // Two letters are a weak signature, so a size or a comment must follow.
  const auto next = std::find_if_not(bytes.begin() + 2, bytes.end(), is_space);
  return is_space(bytes[2]) && next != bytes.end() && (is_digit(*next) || *next == '#');
}

void decode_pnm(Bytes bytes, Picture& picture) { PnmReader(bytes).read(picture); }

}  // namespace ferry::image
