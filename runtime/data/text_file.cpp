#include "data/text_file.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>

#include "base/fail.h"
#include "base/file.h"

namespace ferry::data {
namespace {

// ImageNet-21k's list of 14 million photos would just pass.
constexpr std::uint64_t kMaxTextBytes = std::uint64_t{512} << 20;

std::optional<std::string> to_utf8(std::string& bytes, const char* encoding) {
  iconv_t opened = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, ::iconv_close);

  std::string text;
  char* in = bytes.data();
  for (std::size_t in_left = bytes.size(); in_left > 0;) {
    char piece[4096];
    char* out = piece;
    std::size_t out_left = sizeof piece;
    ::iconv(converter.get(), &in, &in_left, &out, &out_left);
    if (out == piece) return std::nullopt;
    text.append(piece, out);
  }
  return text;
}

}  // namespace

std::string read_text(const std::filesystem::path& path) {
  std::string bytes = read_file(path, kMaxTextBytes);
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    fail(ErrorCode::unsupported, "{}: is a workbook or an archive, not text\nsave it as CSV",
         path.string());
  }
  const char* encoding = "UTF-8";
  if (bytes.size() >= 2) {
    if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') encoding = "UTF-16LE";
    if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') encoding = "UTF-16BE";
  }
  std::optional<std::string> text = to_utf8(bytes, encoding);
  if (!text) text = to_utf8(bytes, "WINDOWS-1252");
  if (!text || text->find('\0') != std::string::npos) {
    fail(ErrorCode::invalid_data, "{}: is not text in UTF-8, UTF-16 or Windows-1252",
         path.string());
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  while (text->starts_with(kByteOrderMark)) text->erase(0, kByteOrderMark.size());
  return *std::move(text);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpaces[] = {" ", "\t", "\r", "\n", "\x1A", "\u00A0", "\uFEFF"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::vector<Line> split_lines(std::string_view text) {
  std::vector<Line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trim(text.substr(0, end));
    const bool blank = line.find_first_not_of(",;\t\" ") == std::string_view::npos;
    if (!blank && !line.starts_with("# ")) lines.push_back({number, line});
    text.remove_prefix(end);
    if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return lines;
}

std::string unquote(std::string_view text) {
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) return std::string(text);
  std::string plain;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] == '"' && text[++i] != '"') return std::string(text);  // Not one quotation.
    plain += text[i];
  }
  return std::string(trim(plain));
}

std::vector<std::string> split_cells(std::string_view row, char delimiter) {
  std::vector<std::string> cells;
  for (std::size_t start = 0; start <= row.size();) {
    std::size_t end = std::min(row.find_first_not_of(' ', start), row.size());
    // Each doubled quote closes one quotation and opens the next.
    while (end < row.size() && row[end] == '"') {
      end = std::min(row.find('"', end + 1), row.size() - 1) + 1;
    }
    end = std::min(row.find(delimiter, end), row.size());
    cells.push_back(unquote(trim(row.substr(start, end - start))));
    start = end + 1;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::string fold_name(std::string_view text) {
  std::string folded(trim(text));
  bool ascii = true;
  for (char& letter : folded) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
    if (letter == '_') letter = ' ';
    ascii &= (letter & 0x80) == 0;
  }
  if (ascii) return folded;

  // macOS stores accents apart from their letters.
  constexpr auto kOptions = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
  const auto decompose = [&](std::span<std::int32_t> points) {
    return utf8proc_decompose(bytes_of(folded).data(), std::ssize(folded), points.data(),
                              std::ssize(points), kOptions);
  };
  const utf8proc_ssize_t count = decompose({});
  if (count < 0) return folded;
  std::vector<std::int32_t> points(count + 1);
  decompose(points);
  const utf8proc_ssize_t bytes = utf8proc_reencode(points.data(), count, kOptions);
  if (bytes >= 0) folded.assign(reinterpret_cast<const char*>(points.data()), bytes);
  return folded;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::string digits(text.substr(text.starts_with('+') ? 1 : 0));
  std::replace(digits.begin(), digits.end(), ',', '.');
  // "1,000" and "1.000" are a thousand to some and one to others.
  if (digits.ends_with(".000") && !digits.starts_with('0')) return std::nullopt;
  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, value);
  constexpr double kLargestExact = 0x1p53;
  if (parsed.ec != std::errc{} || parsed.ptr != end || value != std::floor(value) ||
      std::abs(value) > kLargestExact) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(value);
}

std::string excerpt(std::string_view text) {
  std::size_t length = 60;
  if (text.size() <= length) return fmt::format("\"{}\"", text);
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;  // Whole characters only.
  return fmt::format("\"{}...\"", text.substr(0, length));
}

}  // namespace ferry::data
