#include "data/labels.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.h"
#include "data/label_forms.h"
#include "data/text_file.h"
#include "data/walk.h"

namespace ferry::data {
namespace fs = std::filesystem;
namespace {

using Entries = std::vector<LabelEntry>;

Entries read_entries(const fs::path& path, std::int64_t classes, std::vector<std::string>& notes) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    Entries entries;
    for (const std::string& name : list_subfolders(path)) {
      entries.push_back({.id = is_wordnet_id(name) ? name : "", .name = name});
    }
    return entries;
  }
  const TextFile file = read_text(path);
  if (!file.note.empty()) notes.push_back(file.note);
  return with_context(path.native(), [&] {
    std::optional<Entries> entries = parse_label_json(file.text);
    if (!entries) entries = parse_label_map(file.text);
    if (!entries) entries = parse_label_list(file.text);
    return entries ? *std::move(entries) : parse_label_lines(file.text, classes, notes);
  });
}

/// Sorts numbered entries, which must count up from 0 or 1. Returns the first number.
std::int64_t put_in_order(Entries& entries) {
  if (!entries.front().number) return 0;
  if (!std::ranges::is_sorted(entries, {}, &LabelEntry::number)) {
    std::ranges::stable_sort(entries, {}, &LabelEntry::number);
  }
  const std::int64_t first = entries.front().number == 1 ? 1 : 0;
  for (std::int64_t i = 0; i < std::ssize(entries); ++i) {
    const std::int64_t number = entries[i].number.value_or(0);
    if (number > first + i) fail(ErrorCode::invalid_data, "class {} has no label", first + i);
    if (number < 0) fail(ErrorCode::invalid_data, "{} is not a class's number", number);
    if (number < first + i) fail(ErrorCode::invalid_data, "class {} has two labels", number);
  }
  return first;
}

/// Returns what was done, if anything was.
std::string fit(Entries& entries, std::int64_t classes) {
  if (entries.empty()) fail(ErrorCode::invalid_data, "has no labels");
  const std::int64_t first_number = put_in_order(entries);
  const std::int64_t count = std::ssize(entries);
  const std::string first = entries.front().name;
  if (count == classes || classes == kAnyClasses) {
    return first_number == 0 ? "" : "the labels are numbered from 1, so number 1 is class 0";
  }
  if (count == classes + 1 && is_background(first)) {
    entries.erase(entries.begin());
    return fmt::format("{} labels for {} classes, so the first, {}, is left out", count, classes,
                       excerpt(first));
  }
  if (count + 1 == classes && classes == kImageNetWithBackground && !is_background(first)) {
    entries.insert(entries.begin(), {.name = "background"});
    return fmt::format("{} labels for {} classes, so class 0 is taken as \"background\"", count,
                       classes);
  }
  fail(ErrorCode::invalid_data,
       "has {} labels, from {} to {}, but the model has {} classes\ngive one label for each class",
       count, excerpt(first), excerpt(entries.back().name), classes);
}

}  // namespace

Labels read_labels(const fs::path& path, std::int64_t classes) {
  std::vector<std::string> notes;
  Entries entries = read_entries(path, classes, notes);
  const bool same_count = std::ssize(entries) == classes;
  const std::string fitting = with_context(path.native(), [&] { return fit(entries, classes); });
  if (!fitting.empty()) notes.push_back(fitting);

  Labels labels = {.fits_exactly = same_count};
  if (!notes.empty()) labels.note = fmt::format("{}: {}", path.string(), fmt::join(notes, "\n"));
  const bool has_ids = is_wordnet_id(entries.back().id);
  for (LabelEntry& entry : entries) {
    labels.names.push_back(std::move(entry.name));
    if (has_ids) labels.ids.push_back(std::move(entry.id));
  }
  return labels;
}

}  // namespace ferry::data
