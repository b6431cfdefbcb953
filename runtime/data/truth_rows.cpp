#include "data/truth_rows.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "base/fail.h"
#include "base/text.h"
#include "data/label_forms.h"
#include "data/text_file.h"
#include "image/decode.h"

namespace ferry::data {
namespace {

using Cells = std::vector<std::string>;
using IsImage = std::function<bool(std::string_view)>;
using Splitter = Cells (*)(std::string_view);

template <char kDelimiter>
Cells split_by(std::string_view row) {
  return split_cells(row, kDelimiter);
}

Cells split_at(std::string_view row, std::size_t space) {
  if (space == std::string_view::npos) return {unquote(row)};
  return {unquote(trim(row.substr(0, space))), unquote(trim(row.substr(space)))};
}

// Either the file's name or the class's may have spaces of its own.
Cells split_after_extension(std::string_view row) {
  return split_at(row, row.find_first_of(" \t", row.find('.')));
}
Cells split_at_last_space(std::string_view row) { return split_at(row, row.find_last_of(" \t")); }
Cells split_at_first_space(std::string_view row) { return split_at(row, row.find_first_of(" \t")); }

// The first of equals counts.
constexpr Splitter kSplitters[] = {split_by<'\t'>,      split_by<';'>,         split_by<','>,
                                   split_by<'|'>,       split_after_extension, split_at_last_space,
                                   split_at_first_space};

std::string with_forward_slashes(std::string file) {
  std::replace(file.begin(), file.end(), '\\', '/');
  return file;
}

struct Columns {
  Splitter split = nullptr;
  std::size_t file = 0;
};

/// The column that names the most images, if any does.
std::optional<Columns> find_files(std::span<const Line> lines, const IsImage& is_image) {
  std::optional<Columns> best;
  std::size_t most = 0;
  for (const Splitter split : kSplitters) {
    std::map<std::size_t, std::set<std::string>> named;
    for (const Line& line : lines) {
      const Cells cells = split(line.text);
      for (std::size_t i = 0; cells.size() > 1 && i < cells.size(); ++i) {
        if (is_image(with_forward_slashes(cells[i]))) named[i].insert(cells[i]);
      }
    }
    for (const auto& [column, names] : named) {
      if (names.size() <= most) continue;
      most = names.size();
      best = Columns{split, column};
    }
  }
  return best;
}

bool is_number_or_id(std::string_view text) { return parse_integer(text) || is_wordnet_id(text); }

/// The column that the header calls a class, of numbers if there is a choice, or else the one
/// beside the files.
std::size_t class_column(const Cells& header, const Cells& row, std::size_t file) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < std::min(header.size(), row.size()); ++i) {
    if (i == file || !is_class_heading(header[i])) continue;
    if (!found || (!is_number_or_id(row[*found]) && is_number_or_id(row[i]))) found = i;
  }
  if (found) return *found;
  if (header.size() > 2 && std::ranges::count_if(row, is_number_or_id) > 1) {
    fail(ErrorCode::invalid_data,
         "several columns could be the class\ncall the right one \"label\" in the header");
  }
  return file + 1 < row.size() || file == 0 ? file + 1 : file - 1;
}

std::vector<TruthRow> rows_with_files(std::span<const Line> lines, const Columns& columns,
                                      const IsImage& is_image) {
  const auto is_data = [&](const Cells& cells) {
    if (cells.size() <= columns.file) return false;
    const std::string& file = cells[columns.file];
    const bool has_extension = file.find('.') != std::string::npos;
    return is_image(with_forward_slashes(file)) ||
           (has_extension && std::ranges::any_of(cells, is_number_or_id));
  };
  Cells header;
  for (std::size_t i = 0; i < kMaxTitleRows && !is_data(columns.split(lines[0].text)); ++i) {
    const Cells cells = columns.split(lines[0].text);
    if (!std::ranges::any_of(header, is_class_heading) || cells.size() > header.size()) {
      header = cells;
    }
    lines = lines.subspan(1);  // Some line names an image, so one is always left.
  }

  const std::size_t value = class_column(header, columns.split(lines[0].text), columns.file);
  std::vector<TruthRow> rows;
  for (const Line& line : lines) {
    Cells cells = columns.split(line.text);
    if (cells == header) continue;  // Files that were joined repeat it.
    if (cells.size() <= std::max(value, columns.file) || cells[value].empty() ||
        cells[columns.file].empty()) {
      fail(ErrorCode::invalid_data, "line {}: {} is not a file and its class", line.number,
           excerpt(line.text));
    }
    rows.push_back({line.number, with_forward_slashes(cells[columns.file]), cells[value]});
  }
  return rows;
}

std::vector<TruthRow> rows_without_files(std::span<const Line> lines) {
  for (const Splitter split : kSplitters) {
    if (std::ranges::none_of(split(lines.back().text), image::has_image_extension)) continue;
    fail(ErrorCode::invalid_data, "gives a class to none of the images: line {} is {}",
         lines.back().number, excerpt(lines.back().text));
  }
  std::vector<TruthRow> rows;
  for (const Line& line : lines) {
    const std::string_view cell = line.text.substr(0, line.text.find_last_not_of(",;\t ") + 1);
    rows.push_back({.line = line.number, .value = unquote(cell)});
  }
  const bool numeric = is_number_or_id(rows.back().value);
  const auto is_title = [&](const TruthRow& row) {
    return numeric ? !is_number_or_id(row.value) : is_class_heading(row.value);
  };
  const auto most = static_cast<std::ptrdiff_t>(std::min(kMaxTitleRows, rows.size() - 1));
  rows.erase(rows.begin(), std::find_if_not(rows.begin(), rows.begin() + most, is_title));
  return rows;
}

/// {"file": class, ...} or [class, ...].
std::vector<TruthRow> rows_of_json(const nlohmann::json& document) {
  std::vector<TruthRow> rows;
  for (const auto& item : document.items()) {
    const nlohmann::json& value = item.value();
    if (!value.is_string() && !value.is_number()) {
      fail(ErrorCode::invalid_data, "entry {} is a JSON {}, not a class", excerpt(item.key()),
           value.type_name());
    }
    rows.push_back({.file = document.is_object() ? with_forward_slashes(item.key()) : "",
                    .value = value.is_string() ? value.get<std::string>() : value.dump()});
  }
  return rows;
}

}  // namespace

std::vector<TruthRow> parse_truth(std::string_view text, const IsImage& is_image) {
  const auto document = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (document.is_structured()) {
    check_json_depth(text);
    return rows_of_json(document);
  }
  if (trim(text).starts_with('{')) fail(ErrorCode::invalid_data, "is not valid JSON");

  const std::vector<Line> lines = split_lines(text);
  if (lines.empty()) return {};
  const std::optional<Columns> columns = find_files(lines, is_image);
  return columns ? rows_with_files(lines, *columns, is_image) : rows_without_files(lines);
}

}  // namespace ferry::data
