#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "data/label_forms.h"
#include "data/text_file.h"

namespace ferry::data {
namespace {

using Entries = std::vector<LabelEntry>;
using Lines = std::span<const Line>;

constexpr std::string_view kSeparators = "\t;,:=| ";
constexpr auto kNone = std::string_view::npos;

bool is_among(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, fold_name(text)) != words.end();
}

std::string_view strip(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return trim(text.substr(0, text.find_last_not_of(characters) + 1));
}

/// Without the empty cells and quotes that a spreadsheet puts around it.
std::string clean_name(std::string_view text) {
  std::string name = unquote(strip(text, "\t;, "));
  if (name.size() >= 2 && name.starts_with('\'') && name.ends_with('\'')) {
    return name.substr(1, name.size() - 2);
  }
  // A list cut out of source code may keep its last quote. After a digit it means inches.
  if (name.size() >= 2 && name.find('"') == name.size() - 1 && name[name.size() - 2] > '9') {
    name.pop_back();
  }
  return name;
}

/// A line as one field and the rest.
struct Split {
  std::string field;
  std::string_view rest;
  bool by_space = true;  // Names have spaces too, so that says less than a comma does.
};

Split split_first(std::string_view text) {
  text = strip(text, "\t;, ");
  const std::size_t end = std::min(text.find_first_of(kSeparators), text.size());
  const std::size_t rest = std::min(text.find_first_not_of(kSeparators, end), text.size());
  return {unquote(trim(text.substr(0, end))), text.substr(rest),
          text.substr(end, rest - end).find_first_not_of(' ') == kNone};
}

Split split_last(std::string_view text) {
  text = strip(text, "\t;, ");
  const std::size_t start = text.find_last_of(kSeparators) + 1;
  const std::string_view before = text.substr(0, start);
  const std::size_t end = before.find_last_not_of(kSeparators) + 1;
  return {unquote(trim(text.substr(start))), before.substr(0, end),
          before.substr(end).find_first_not_of(' ') == kNone};
}

/// "name", "id name" or "id".
LabelEntry unnumbered(std::string_view text) {
  const std::string whole = clean_name(text);
  const Split split = split_first(whole);
  if (!is_wordnet_id(split.field)) return {.name = whole};
  return {.id = split.field, .name = split.rest.empty() ? split.field : clean_name(split.rest)};
}

bool are_consecutive(const Entries& entries) {
  std::set<std::int64_t> numbers;
  for (const LabelEntry& entry : entries) numbers.insert(entry.number.value_or(-1));
  const std::int64_t first = *numbers.begin();
  return (first == 0 || first == 1) && numbers.size() == entries.size() &&
         *numbers.rbegin() - first + 1 == std::ssize(entries);
}

/// Lines that all have a number at the end that `split` takes. Sets `by_space` if any is unsure.
std::optional<Entries> numbered(Lines lines, Split (*split)(std::string_view), bool& by_space) {
  Entries entries;
  by_space = false;
  for (const Line& line : lines) {
    const std::string whole = unquote(line.text);
    Split parts = split(whole);
    const std::string id = is_wordnet_id(parts.field) ? parts.field : "";
    if (!id.empty()) parts = split(parts.rest);
    const std::optional<std::int64_t> number = parse_integer(parts.field);
    if (!number || parts.rest.empty()) return std::nullopt;
    by_space |= parts.by_space;
    entries.push_back(unnumbered(parts.rest));
    entries.back().number = number;
    if (!id.empty()) entries.back().id = id;
  }
  return entries;
}

/// Whether numbers that only a space sets off are an index, and not as in "1 star", "2 stars".
bool look_like_an_index(const Entries& entries) {
  std::set<std::string_view> names;
  for (const LabelEntry& entry : entries) names.insert(entry.name);
  return are_consecutive(entries) && names.size() * 10 > entries.size() * 9;
}

std::optional<Entries> as_numbered_list(Lines lines, std::size_t classes) {
  for (std::size_t titles = 0; titles <= kMaxTitleRows && titles < lines.size(); ++titles) {
    for (const auto split : {split_first, split_last}) {
      bool by_space = false;
      std::optional<Entries> entries = numbered(lines.subspan(titles), split, by_space);
      if (!entries || (titles > 0 && entries->size() < 2)) continue;
      if (by_space && titles > 0 && lines.size() == classes) continue;  // "none", "1 star", ...
      // A gap in plainly numbered lines is reported later, rather than read as names.
      if (by_space ? look_like_an_index(*entries) : titles <= 1 || are_consecutive(*entries)) {
        return entries;
      }
    }
  }
  return std::nullopt;
}

/// Rows with as many cells as their header, which says where the names are.
std::optional<Entries> as_table(const Line& heading, Lines rows, char delimiter) {
  const std::vector<std::string> header = split_cells(heading.text, delimiter);
  if (header.size() < 2 || rows.empty()) return std::nullopt;
  const std::vector<std::string> first_row = split_cells(rows.front().text, delimiter);
  std::optional<std::size_t> number;
  std::optional<std::size_t> name;
  std::optional<std::size_t> id;
  for (std::size_t i = 0; i < std::min(header.size(), first_row.size()); ++i) {
    const bool about_class = is_class_heading(header[i]);
    if (is_wordnet_id(first_row[i])) {
      id = i;
    } else if (parse_integer(first_row[i])) {
      if (!number && (about_class || is_among(header[i], {"", "#", "id", "idx", "index", "no"}))) {
        number = i;
      }
    } else if (about_class && (!name || fold_name(header[i]).ends_with("name"))) {
      name = i;
    }
  }
  if (!name) return std::nullopt;

  Entries entries;
  for (const Line& row : rows) {
    std::vector<std::string> cells = split_cells(row.text, delimiter);
    if (cells.size() > header.size()) return std::nullopt;
    cells.resize(header.size());
    entries.push_back({number ? parse_integer(cells[*number]) : std::nullopt, id ? cells[*id] : "",
                       cells[*name]});
    if (number && !entries.back().number) return std::nullopt;
  }
  return entries;
}

std::optional<Entries> as_table(Lines lines) {
  for (std::size_t row = 0; row <= kMaxTitleRows && row < lines.size(); ++row) {
    for (const char delimiter : {'\t', ';', ','}) {
      if (auto entries = as_table(lines[row], lines.subspan(row + 1), delimiter)) return entries;
    }
  }
  return std::nullopt;
}

bool mentions_labels(std::string_view text) {
  const std::string folded = fold_name(text);
  return std::ranges::any_of(std::array{"label", "class", "categor", "name", "synset"},
                             [&](const char* word) { return folded.find(word) != kNone; });
}

/// In a bare list, only the count and the look of the first lines can tell a title from a name.
std::size_t count_titles(Lines lines, const Entries& entries, std::size_t classes) {
  const std::size_t most = std::min(kMaxTitleRows, entries.size() - 1);
  for (std::size_t row = 0; row < most; ++row) {
    const bool ids_start = entries[row].id.empty() && !entries[row + 1].id.empty();
    if (ids_start && !is_background(entries[row].name)) return row + 1;
    const bool could_be_title = row == 0 || entries.size() > classes + row;
    if (could_be_title && is_class_heading(entries[row].name)) return row + 1;
  }
  if (entries.size() <= classes || entries.size() - classes > most) return 0;
  std::size_t titles = entries.size() - classes;
  if (is_background(entries[titles - 1].name)) --titles;
  if (titles == 0) return 0;
  const bool set_apart = lines[titles].number > lines[titles - 1].number + 1 &&
                         lines.back().number - lines[titles].number < 2 * (classes - 1);
  return set_apart || mentions_labels(entries[titles - 1].name) ? titles : 0;
}

Entries as_bare_list(Lines lines, std::size_t classes) {
  Entries entries;
  if (lines.size() == 1 && classes > 1) {
    for (const char delimiter : {'\t', ';', ','}) {
      const std::vector<std::string> cells = split_cells(lines[0].text, delimiter);
      if (cells.size() < 2) continue;
      for (const std::string& cell : cells) entries.push_back(unnumbered(cell));
      return entries;
    }
  }
  for (const Line& line : lines) entries.push_back(unnumbered(line.text));
  const auto titles = static_cast<std::ptrdiff_t>(count_titles(lines, entries, classes));
  entries.erase(entries.begin(), entries.begin() + titles);
  return entries;
}

}  // namespace

bool is_wordnet_id(std::string_view text) {
  return text.size() == 9 && text[0] == 'n' && text.find_first_not_of("0123456789", 1) == kNone;
}

bool is_class_heading(std::string_view text) {
  const std::string folded = fold_name(strip(text, ": "));
  for (const std::string_view subject : {"label", "class", "category", "synset", "display"}) {
    if (!folded.starts_with(subject)) continue;
    return is_among(folded.substr(subject.size()),
                    {"", "s", "es", "name", "names", "label", "id", "idx", "index", "number"});
  }
  return is_among(folded, {"name", "names", "categories", "target", "truth", "ground truth"});
}

bool is_background(std::string_view name) {
  return is_among(name, {"background", "bg", "dummy", "???", "unused", "unused background",
                         "unlabeled", "unlabelled"});
}

std::vector<LabelEntry> parse_label_lines(std::string_view text, std::int64_t classes) {
  // A Python dictionary, as ImageNet's names are often passed around, is numbered lines in braces.
  if (const std::string_view body = trim(text); body.starts_with('{') && body.ends_with('}')) {
    text = body.substr(1, body.size() - 2);
  }
  const std::vector<Line> lines = split_lines(text);
  if (lines.empty()) return {};
  if (auto entries = as_table(lines)) return *std::move(entries);
  if (auto entries = as_numbered_list(lines, classes)) return *std::move(entries);
  return as_bare_list(lines, classes);
}

}  // namespace ferry::data
