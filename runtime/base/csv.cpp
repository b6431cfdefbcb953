#include "base/csv.h"

#include <csv.h>

#include <memory>
#include <new>

namespace ferry::inline base {
namespace {

/// No cells if a strict parser rejects the row.
std::vector<std::string> parse_csv(std::string_view row, char delimiter, unsigned char options) {
  csv_parser parser{};
  csv_init(&parser, options);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, delimiter);
  csv_set_term_func(&parser, [](unsigned char) { return 0; });
  csv_set_blk_size(&parser, row.size() + 1);  // Or a long cell would grow in small steps.

  std::vector<std::string> cells;
  const auto keep = [](void* cell, std::size_t size, void* all) {
    static_cast<decltype(cells)*>(all)->emplace_back(static_cast<const char*>(cell), size);
  };
  const bool parsed =
      csv_parse(&parser, row.data(), row.size(), keep, nullptr, &cells) == row.size() &&
      csv_fini(&parser, keep, nullptr, &cells) == 0;
  if (csv_error(&parser) == CSV_ENOMEM) throw std::bad_alloc();
  if (!parsed) cells.clear();
  return cells;
}

}  // namespace

std::vector<std::string> csv_cells(std::string_view row, char delimiter) {
  return parse_csv(row, delimiter, 0);
}

std::optional<std::string> csv_unquoted(std::string_view text) {
  if (!text.starts_with('"')) return std::nullopt;
  std::vector<std::string> cells = parse_csv(text, ',', CSV_STRICT | CSV_STRICT_FINI);
  if (cells.size() != 1) return std::nullopt;
  return std::move(cells.front());
}

std::string csv_quoted(std::string_view text) {
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '"');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

}  // namespace ferry::inline base
