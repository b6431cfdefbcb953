#include "cli/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "cli/console.h"

namespace ferry::cli {
namespace {

std::size_t characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

Datum shown_as(Datum datum, std::string text) {
  datum.text = std::move(text);
  return datum;
}

Datum json_only(std::string json) {
  Datum datum;
  datum.json = std::move(json);
  return datum;
}

}  // namespace

Datum::Datum(std::string_view string)
    : text(printable(string)), json(json_string(string)), csv(csv_field(string)) {}

Datum::Datum(bool flag) : text(flag ? "yes" : "no"), json(flag ? "true" : "false"), csv(json) {}

Datum::Datum(double number)
    : text(fmt::format("{:.4g}", number)),
      json(std::isfinite(number) ? fmt::format("{:.7g}", number) : "null"),
      csv(std::isfinite(number) ? json : ""),
      is_number(true) {}

Datum Datum::fraction(double number) {
  return shown_as(number, fmt::format("{:.2f}%", 100 * number));
}

Datum Datum::bytes(std::uint64_t count) { return shown_as(count, format_bytes(count)); }

Datum Datum::fixed(double number, int decimals) {
  return shown_as(number, fmt::format("{:.{}f}", number, decimals));
}

Datum Datum::shape(const std::vector<std::int64_t>& dimensions) {
  Datum datum = fmt::format("{}", fmt::join(dimensions, "x"));
  datum.json = fmt::format("[{}]", fmt::join(dimensions, ", "));
  return datum;
}

Datum Datum::list(const std::vector<Datum>& items) {
  std::string json;
  for (const Datum& item : items) json += (json.empty() ? "" : ", ") + item.json;
  return json_only("[" + json + "]");
}

Datum Datum::object(const Fields& fields) {
  std::string json;
  for (const auto& [key, value] : fields) {
    if (value.json.empty()) continue;
    json += fmt::format("{}{}: {}", json.empty() ? "" : ", ", json_string(key), value.json);
  }
  return json_only("{" + json + "}");
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string csv_line(const std::vector<Datum>& row) {
  std::string line;
  for (std::size_t i = 0; i < row.size(); ++i) line += (i == 0 ? "" : ",") + row[i].csv;
  return line + '\n';
}

Datum Table::json() const {
  std::vector<Datum> objects;
  for (const auto& row : rows) {
    Fields fields;
    for (std::size_t i = 0; i < columns.size(); ++i) fields.emplace_back(columns[i], row[i]);
    objects.push_back(Datum::object(fields));
  }
  return Datum::list(objects);
}

std::string Table::csv() const {
  std::string text = csv_line({columns.begin(), columns.end()});
  for (const auto& row : rows) text += csv_line(row);
  return text;
}

std::string Table::text() const {
  if (rows.empty()) return {};
  std::vector<std::string> lines(rows.size() + 1);
  for (std::size_t column = 0; column < columns.size(); ++column) {
    std::size_t width = 0;
    bool to_the_right = false;
    for (const auto& row : rows) {
      width = std::max(width, characters(row[column].text));
      to_the_right |= row[column].is_number;
    }
    if (width == 0) continue;
    std::string heading = columns[column];
    std::ranges::replace(heading, '_', ' ');
    width = std::max(width, heading.size());
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const std::string& cell = i == 0 ? heading : rows[i - 1][column].text;
      const std::string padding(width - characters(cell), ' ');
      lines[i] += (to_the_right ? padding + cell : cell + padding) + "  ";
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return text;
}

void Report::print(Format format) const {
  if (format == Format::text) {
    const std::string rows = table.text();
    return write(rows + (rows.empty() || summary.empty() ? "" : "\n") + summary);
  }
  if (format == Format::json) {
    Fields all = fields;
    if (!table_key.empty()) all.emplace_back(table_key, table.json());
    return write(Datum::object(all).json + '\n');
  }
  if (!table_key.empty()) return write(table.csv());
  Table one_row{.rows = {{}}};
  for (const auto& [key, value] : fields) {
    if (value.csv.empty()) continue;
    one_row.columns.push_back(key);
    one_row.rows[0].push_back(value);
  }
  write(one_row.csv());
}

}  // namespace ferry::cli
