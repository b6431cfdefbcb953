#include <iomanip>
#include <sstream>

#include "data/headings.h"
#include "data/label_forms.h"

namespace ferry::data {
namespace {

/// Where the list's items start: after a first bracket, or one that follows "names:" or "CLASSES
/// =".
std::optional<std::size_t> list_start(std::string_view text) {
  const std::size_t open = text.find(text.ends_with(']') ? '[' : '(');
  if (open == std::string_view::npos) return std::nullopt;
  if (open == 0) return 1;
  std::string_view key = trim(text.substr(0, open));
  if (!key.ends_with(':') && !key.ends_with('=')) return std::nullopt;
  key.remove_suffix(1);
  if (!is_class_heading(key.substr(key.find_last_of("\r\n") + 1))) return std::nullopt;
  return open + 1;
}

}  // namespace

std::optional<std::vector<LabelEntry>> parse_label_list(std::string_view text) {
  text = trim(text);
  if (!text.ends_with(']') && !text.ends_with(')')) return std::nullopt;
  const std::optional<std::size_t> start = list_start(text);
  if (!start) return std::nullopt;

  std::istringstream items(std::string(text.substr(*start, text.size() - *start - 1)));
  std::vector<LabelEntry> entries;
  while (!(items >> std::ws).eof()) {
    const auto first = static_cast<char>(items.peek());
    std::string name;
    if (first == '\'' || first == '"') {
      if (!(items >> std::quoted(name, first))) return std::nullopt;
      items >> std::ws;
      if (items.peek() == ',') items.ignore();  // NumPy prints no commas.
    } else {
      std::getline(items, name, ',');
      name = std::string(trim(name));
      // Lines such as "[unknown]" are names.
      if (name.find_first_of("[]()\r\n") != std::string::npos) return std::nullopt;
    }
    entries.push_back({.name = std::move(name)});
  }
  if (entries.size() < 2) return std::nullopt;
  return entries;
}

}  // namespace ferry::data
