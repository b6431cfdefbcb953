#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "base/fail.h"
#include "data/headings.h"
#include "data/label_forms.h"
#include "data/text_file.h"

namespace ferry::data {
namespace {

using Entries = std::vector<LabelEntry>;
using Lines = std::span<const Line>;

constexpr std::string_view kSeparators = "\t;,:=| ";
constexpr auto kNone = std::string_view::npos;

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

/// What sets a field off. Names have spaces too, and "0,5 l" has a comma.
enum class Gap { separator, space, decimal_comma };

/// A line as one field and the rest.
struct Split {
  std::string field;
  std::string_view rest;
  Gap gap = Gap::space;
};

/// The length of the field that `text` starts with, and of the gap after it. A gap has separators
/// of one kind and leaves something, so that "=" can be a name.
std::pair<std::size_t, std::size_t> measure_field(std::string_view text) {
  const std::size_t field = std::min(text.find_first_of(kSeparators), text.size());
  const std::string_view after = text.substr(field);
  if (after.size() < 2) return {field, after.size()};
  const char first = after[std::min(after.find_first_not_of(' '), after.size() - 1)];
  const std::string gap = {' ', '\t', kSeparators.find(first) != kNone ? first : ' '};
  return {field, std::min(after.find_first_not_of(gap), after.size() - 1)};
}

Gap gap_at(std::string_view text, std::size_t start, std::size_t length) {
  const auto is_digit = [&](std::size_t i) {
    return i < text.size() && text[i] >= '0' && text[i] <= '9';
  };
  const std::string_view gap = text.substr(start, length);
  if (gap == "," && is_digit(start - 1) && is_digit(start + 1)) return Gap::decimal_comma;
  return gap.find_first_not_of(' ') == kNone ? Gap::space : Gap::separator;
}

Split split_first(std::string_view text) {
  text = strip(text, "\t;, ");
  const auto [field, gap] = measure_field(text);
  return {unquote(trim(text.substr(0, field))), text.substr(field + gap), gap_at(text, field, gap)};
}

Split split_last(std::string_view text) {
  text = strip(text, "\t;, ");
  const auto [field, gap] = measure_field(std::string(text.rbegin(), text.rend()));
  const std::size_t rest = text.size() - field - gap;
  return {unquote(trim(text.substr(rest + gap))), text.substr(0, rest), gap_at(text, rest, gap)};
}

/// "name", "id name" or "id".
LabelEntry unnumbered(std::string_view text) {
  const std::string whole = clean_name(text);
  const Split split = split_first(whole);
  if (!is_wordnet_id(split.field)) return {.name = whole};
  return {.id = split.field, .name = split.rest.empty() ? split.field : clean_name(split.rest)};
}

bool are_consecutive(const Entries& entries) {
  std::vector<std::int64_t> numbers;
  for (const LabelEntry& entry : entries) numbers.push_back(entry.number.value_or(-1));
  return is_numbering(std::move(numbers));
}

/// Lines that all have a number at the end that `split` takes. Gathers their `gaps`.
std::optional<Entries> numbered(Lines lines, Split (*split)(std::string_view),
                                std::set<Gap>& gaps) {
  Entries entries;
  for (const Line& line : lines) {
    const std::string whole = unquote(line.text);
    Split parts = split(whole);
    const std::string id = is_wordnet_id(parts.field) ? parts.field : "";
    if (!id.empty()) parts = split(parts.rest);
    const std::optional<std::int64_t> number = parse_integer(parts.field);
    if (!number || parts.rest.empty()) return std::nullopt;
    // Quotes round "0,5 l" are there to keep it whole.
    if (parts.gap == Gap::decimal_comma && whole != line.text) gaps.insert(Gap::space);
    gaps.insert(parts.gap);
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

bool ends_in_index(Lines lines) {
  std::set<Gap> gaps;
  const std::optional<Entries> entries = numbered(lines, split_last, gaps);
  return entries && gaps == std::set{Gap::separator} && are_consecutive(*entries);
}

std::optional<Entries> as_numbered_list(Lines lines, std::size_t classes,
                                        std::vector<std::string>& notes) {
  for (std::size_t titles = 0; titles <= kMaxTitleRows && titles < lines.size(); ++titles) {
    for (const auto split : {split_first, split_last}) {
      std::set<Gap> gaps;
      std::optional<Entries> entries = numbered(lines.subspan(titles), split, gaps);
      if (!entries || (titles > 0 && entries->size() < 2)) continue;
      const bool by_space = gaps.contains(Gap::space);
      const std::string_view title = titles > 0 ? lines[titles - 1].text : "";
      const bool has_header =
          title.find(',') != kNone && title.find_first_of("0123456789") == kNone;
      const bool decimal =
          gaps.contains(Gap::decimal_comma) && !gaps.contains(Gap::separator) && !has_header;
      if (!by_space && !decimal) {
        // A gap in plainly numbered lines is reported later, rather than read as names.
        if (titles <= 1 || are_consecutive(*entries)) return entries;
        continue;
      }
      if (titles > 0 && lines.size() == classes) continue;  // "none", "1 star", ...
      if ((by_space && decimal) || !look_like_an_index(*entries)) continue;  // "0,5 l", "1 l", ...
      if (decimal) {
        if (ends_in_index(lines.subspan(titles))) continue;  // "0,5 l;0"
        notes.push_back(
            fmt::format("{} is read as a number and a name; if it is all one name, put "
                        "each line in quotes",
                        excerpt(lines[titles].text)));
      }
      return entries;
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
    // With no line to spare, "target" is a class. ImageNet's 1,000 may lack their background.
    const bool spare =
        entries.size() > classes + row || (row == 0 && classes == kImageNetWithBackground);
    if (spare && is_class_heading(entries[row].name)) return row + 1;
    if (row == 0 && is_only_a_heading(entries[row].name)) return 1;
  }
  if (entries.size() <= classes || entries.size() - classes > most) return 0;
  std::size_t titles = entries.size() - classes;
  if (is_background(entries[titles - 1].name)) --titles;
  if (titles == 0) return 0;
  const bool set_apart = lines[titles].number > lines[titles - 1].number + 1 &&
                         lines.back().number - lines[titles].number < 2 * (classes - 1);
  return set_apart || mentions_labels(entries[titles - 1].name) ? titles : 0;
}

Entries as_bare_list(Lines lines, std::size_t classes, std::vector<std::string>& notes) {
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
  if (titles > 0 && entries.size() == classes && classes != kImageNetWithBackground) {
    fail(ErrorCode::invalid_data,
         "has {} labels under the header {}, but the model has {} classes\n"
         "if that is a class too, number the lines from 0",
         classes - titles, excerpt(lines[titles - 1].text), classes);
  }
  entries.erase(entries.begin(), entries.begin() + titles);
  if (titles == 0 && is_class_heading(entries.front().name)) {
    notes.push_back(fmt::format("its first line, {}, is taken as a class and not as a header",
                                excerpt(entries.front().name)));
  }
  const auto is_yaml_item = [](const LabelEntry& entry) { return entry.name.starts_with("- "); };
  if (std::ranges::all_of(entries, is_yaml_item)) {
    for (LabelEntry& entry : entries) entry = unnumbered(entry.name.substr(2));
  }
  return entries;
}

}  // namespace

bool is_wordnet_id(std::string_view text) {
  return text.size() == 9 && text[0] == 'n' && text.find_first_not_of("0123456789", 1) == kNone;
}

bool is_background(std::string_view name) {
  return is_among(name, {"background", "bg", "dummy", "???", "unused", "unused background",
                         "unlabeled", "unlabelled"});
}

std::vector<LabelEntry> parse_label_lines(std::string_view text, std::int64_t classes,
                                          std::vector<std::string>& notes) {
  // A Python dictionary, as ImageNet's names are often passed around, is numbered lines in braces.
  if (const std::string_view body = trim(text); body.starts_with('{') && body.ends_with('}')) {
    text = body.substr(1, body.size() - 2);
  }
  const std::vector<Line> lines = split_lines(text);
  if (lines.empty()) return {};
  if (auto entries = parse_label_table(lines, classes)) return *std::move(entries);
  if (auto entries = as_numbered_list(lines, classes, notes)) return *std::move(entries);
  return as_bare_list(lines, classes, notes);
}

}  // namespace ferry::data
