#include "cli/values.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "base/fail.h"

namespace ferry::cli {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view expected) {
  fail(ErrorCode::invalid_argument, "\"{}\" is not {}", text, expected);
}

template <class Number>
std::optional<Number> read(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// Brackets round the whole list, as Python prints it, are dropped.
std::vector<std::string_view> split_list(std::string_view text, std::string_view separators) {
  text = trimmed(text, " []()");
  std::vector<std::string_view> items;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = text.find_first_of(separators);
    items.push_back(text.substr(0, end));
    text.remove_prefix(std::min(items.back().size() + 1, text.size()));
  }
  return items;
}

}  // namespace

std::string_view trimmed(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  const auto number = read<std::int64_t>(text);
  if (!number || *number < least || *number > most) {
    refuse(text, fmt::format("a whole number from {} to {}", least, most));
  }
  return *number;
}

double parse_number(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto above = read<double>(text.substr(0, slash));
  const auto below = slash == std::string_view::npos ? 1 : read<double>(text.substr(slash + 1));
  if (!above || !below || !(std::abs(*above / *below) <= std::numeric_limits<float>::max())) {
    refuse(text, "a number, such as 0.5 or 1/255");
  }
  return *above / *below;
}

double parse_positive(std::string_view text) {
  const double number = parse_number(text);
  if (number <= 0) refuse(text, "above 0");
  return number;
}

std::uint64_t parse_bytes(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789. "), text.size());
  std::string unit(trimmed(text.substr(digits)));
  for (char& letter : unit) letter = static_cast<char>(std::toupper(letter & 0xFF));
  if (unit.empty()) unit = "B";

  const auto number = read<double>(text.substr(0, digits));
  const std::size_t power = std::string_view("BKMGT").find(unit.front());
  const std::string rest = unit.substr(1);
  if (number && power != std::string_view::npos && (rest.empty() || rest == "B" || rest == "IB")) {
    const double bytes = std::ldexp(*number, 10 * static_cast<int>(power));
    if (bytes >= 1 && bytes < 0x1p62) return static_cast<std::uint64_t>(bytes);
  }
  refuse(text, "a size, such as 512M or 2G");
}

std::vector<std::int64_t> parse_dimensions(std::string_view text) {
  std::vector<std::int64_t> dimensions;
  for (const std::string_view item : split_list(text, "xX,")) {
    const auto size = read<std::int32_t>(item);
    if (!size || *size < 1) refuse(text, "made of sizes from 1 up, such as 224x224");
    dimensions.push_back(*size);
  }
  return dimensions;
}

std::array<float, 3> parse_channels(std::string_view text) {
  const std::vector<std::string_view> items = split_list(text, ",");
  if (items.size() != 1 && items.size() != 3) {
    refuse(text, "one number, or three such as 0.485,0.456,0.406");
  }
  std::array<float, 3> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(parse_number(items[i % items.size()]));
  }
  return values;
}

}  // namespace ferry::cli
