#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Text files as editors and spreadsheets save them.

namespace ferry::data {

struct TextFile {
  std::string text;  // UTF-8, without a byte order mark.
  std::string note;  // How it was read, if it is not Unicode.
};

TextFile read_text(const std::filesystem::path& path);

struct Line {
  std::size_t number = 0;  // From 1.
  std::string_view text;   // Trimmed.
};

/// Leaves out blank lines, rows of empty cells, and comments that start with "# ".
std::vector<Line> split_lines(std::string_view text);

/// Splits a CSV row, and trims and unquotes each cell. Empty cells at the end are left out.
std::vector<std::string> split_cells(std::string_view row, char delimiter);

/// Without white space at either end, no-break spaces included.
std::string_view trim(std::string_view text);

/// Without the double quotes around it, if there are any, and with doubled ones made single.
std::string unquote(std::string_view text);

/// For comparing names: in lower case and Unicode's NFC, with spaces for underscores.
std::string fold_name(std::string_view text);

/// Whether `text` folds to one of `words`.
bool is_among(std::string_view text, std::initializer_list<std::string_view> words);

/// Also as spreadsheets and NumPy write whole numbers: "7.0", "7,00", "7.000e+00".
std::optional<std::int64_t> parse_integer(std::string_view text);

/// Text from a file in quotes, cut short for a message.
std::string excerpt(std::string_view text);

}  // namespace ferry::data
