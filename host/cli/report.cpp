#include "cli/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/unicode.h"
#include "cli/console.h"

namespace ferry::cli {
namespace {

using Json = nlohmann::ordered_json;

std::shared_ptr<const Json> shared(Json value) { return std::make_shared<Json>(std::move(value)); }

Datum shown_as(Datum datum, std::string text) {
  datum.text = std::move(text);
  return datum;
}

Datum json_only(Json value) {
  Datum datum;
  datum.json = shared(std::move(value));
  return datum;
}

}  // namespace

Datum::Datum(std::string_view string)
    : text(printable(string)), json(shared(string)), csv(csv_field(string)) {}

Datum::Datum(bool flag) : text(flag ? "yes" : "no"), json(shared(flag)), csv(json->dump()) {}

Datum::Datum(double number)
    : Datum(numeral(std::isfinite(number) ? fmt::format("{:.7g}", number) : "")) {
  text = fmt::format("{:.4g}", number);
}

// From the digits, so that JSON and CSV have the same ones. With none it is null.
Datum Datum::numeral(const std::string& digits) {
  Datum datum = json_only(digits.empty() ? Json() : Json::parse(digits));
  datum.text = datum.csv = digits;
  datum.is_number = true;
  return datum;
}

Datum Datum::fraction(double number) {
  return shown_as(number, fmt::format("{:.2f}%", 100 * number));
}

Datum Datum::bytes(std::uint64_t count) { return shown_as(count, format_bytes(count)); }

Datum Datum::fixed(double number, int decimals) {
  return shown_as(number, fmt::format("{:.{}f}", number, decimals));
}

Datum Datum::shape(const std::vector<std::int64_t>& dimensions) {
  Datum datum = fmt::format("{}", fmt::join(dimensions, "x"));
  datum.json = shared(dimensions);
  return datum;
}

Datum Datum::list(const std::vector<Datum>& items) {
  Json array = Json::array();
  for (const Datum& item : items) array.push_back(item.json ? *item.json : Json());
  return json_only(std::move(array));
}

Datum Datum::object(const Fields& fields) {
  Json members = Json::object();
  for (const auto& [key, value] : fields) {
    if (value.json) members[key] = *value.json;
  }
  return json_only(std::move(members));
}

std::string json_line(const Fields& fields) {
  constexpr int kOneLine = -1;
  return Datum::object(fields).json->dump(kOneLine, ' ', /*ensure_ascii=*/true,
                                          Json::error_handler_t::replace) +
         '\n';
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string worst_classes_note(std::size_t classes) {
  return fmt::format("These are the worst {} of {} classes; --format csv lists all.\n", kScreenful,
                     classes);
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
      width = std::max(width, display_width(row[column].text));
      to_the_right |= row[column].is_number;
    }
    if (width == 0) continue;
    std::string heading = columns[column];
    std::ranges::replace(heading, '_', ' ');
    width = std::max(width, heading.size());
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const std::string& cell = i == 0 ? heading : rows[i - 1][column].text;
      const std::string padding(width - display_width(cell), ' ');
      lines[i] += (to_the_right ? padding + cell : cell + padding) + "  ";
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return text;
}

Fields Report::all_fields() const {
  Fields all = fields;
  if (!table_key.empty()) all.emplace_back(table_key, table.json());
  return all;
}

void Report::print(Format format) const {
  if (format == Format::text) {
    const std::string rows = table.text();
    return write(rows + (rows.empty() || summary.empty() ? "" : "\n") + summary);
  }
  if (format == Format::json) return write(json_line(all_fields()));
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
