#include "data/truth.h"

#include <algorithm>
#include <set>
#include <span>

#include "base/integers.h"
#include "base/option_names.h"
#include "data/class_index.h"
#include "data/label_forms.h"
#include "data/text_file.h"
#include "data/truth_pairing.h"
#include "data/truth_rows.h"
#include "data/walk.h"

namespace ferry::data {
namespace fs = std::filesystem;
namespace {

using Rows = std::vector<TruthRow>;
using Notes = std::vector<std::string>;

/// Its numbers, 1 to 1000, would look like an offset, but the order is another.
void refuse_kit_order(const Rows& rows) {
  constexpr std::string_view kStart[] = {"490", "361", "171", "822", "297", "482"};
  const auto start = std::span(rows).first(std::min(rows.size(), std::size(kStart)));
  if (!std::ranges::equal(start, kStart, {}, &TruthRow::value)) return;
  fail(ErrorCode::unsupported,
       "numbers its classes in the ImageNet development kit's order, which is not a model's order "
       "at any offset\nuse a list in WordNet id order, such as Caffe's val.txt, or of WordNet ids");
}

/// Names that the model does not know can still be its classes, if there is one for each.
std::optional<Labels> labels_by_sorting(const Rows& rows, const Numbering& numbering) {
  std::set<std::string> names;
  for (const TruthRow& row : rows) names.insert(row.value);
  const bool unknown = numbering.labels.names.empty() ||
                       (numbering.labels.ids.empty() && std::ranges::all_of(names, is_wordnet_id));
  if (!unknown || numbering.offset < 0 ||
      std::ssize(names) != numbering.classes - numbering.offset) {
    return std::nullopt;
  }
  Labels labels = {std::vector<std::string>(numbering.offset)};
  labels.names.insert(labels.names.end(), names.begin(), names.end());
  return labels;
}

RowClasses classes_by_name(const Rows& rows, const Numbering& numbering, Notes& notes) {
  const std::optional<Labels> sorted = labels_by_sorting(rows, numbering);
  if (sorted) notes.emplace_back("its classes are taken to be the model's, in sorted order");
  const ClassIndex index(sorted ? *sorted : numbering.labels);
  RowClasses classes;
  for (const TruthRow& row : rows) {
    classes.push_back(index.find(row.value));
    if (classes.back()) continue;
    fail(ErrorCode::invalid_data,
         "{}: {} is not the name of exactly one of the model's classes\ngive {}, or number "
         "the classes",
         place_of(row), excerpt(row.value), option("labels"));
  }
  return classes;
}

RowClasses classes_by_number(const Rows& rows, const Numbering& numbering, Notes& notes) {
  RowClasses classes;
  for (const TruthRow& row : rows) {
    const std::optional<std::int64_t> number = parse_integer(row.value);
    if (!number) {
      fail(ErrorCode::invalid_data, "{}: {} is not a class's number", place_of(row),
           excerpt(row.value));
    }
    if (number == numbering.ignore) {
      classes.emplace_back();
      continue;
    }
    const std::int64_t shifted = checked_add(*number, numbering.offset);
    if (shifted < 0 || shifted >= numbering.classes) {
      fail(ErrorCode::invalid_data, "{}: class {}{} is not among the model's, 0 to {}\n{}",
           place_of(row), *number,
           numbering.offset == 0 ? "" : fmt::format(" with an offset of {}", numbering.offset),
           numbering.classes - 1,
           shifted == numbering.classes && numbering.offset == 0
               ? "if the file counts from 1, give " + option("label_offset", "-1")
               : fmt::format("correct it, shift all with {}, or leave it out with {}",
                             option("label_offset"), option("ignore")));
    }
    classes.emplace_back(shifted);
  }
  const std::vector<std::string>& names = numbering.labels.names;
  const bool has_background =
      names.empty() ? numbering.classes == kImageNetWithBackground : is_background(names.front());
  if (has_background && numbering.offset == 0 &&
      std::ranges::max(classes) < numbering.classes - 1) {
    notes.emplace_back("the model's class 0 is a background; if these numbers have none, give " +
                       option("label_offset", "1"));
  }
  return classes;
}

RowClasses classes_of(const Rows& rows, const Numbering& numbering, Notes& notes) {
  const auto numbers = std::ranges::count_if(
      rows, [](const TruthRow& row) { return parse_integer(row.value).has_value(); });
  return (numbers * 2 > std::ssize(rows) ? classes_by_number : classes_by_name)(rows, numbering,
                                                                                notes);
}

LabelledImages label(const std::vector<fs::path>& paths, const std::vector<std::string>& images,
                     std::string_view text, const Numbering& numbering) {
  LabelledImages result;
  const Rows rows = parse_truth(text, names_of(images), result.notes);
  if (rows.empty()) fail(ErrorCode::invalid_data, "has no rows");
  refuse_kit_order(rows);

  const bool named = !rows.front().file.empty();
  Pairing pairing = named ? Pairing{} : pair_by_position(images, rows, result.notes);
  const RowClasses classes = classes_of(rows, numbering, result.notes);
  if (named) pairing = pair_by_name(images, rows, classes);

  std::vector<std::size_t> unlisted;
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::optional<std::size_t>& row = pairing[i];
    if (!row) {
      unlisted.push_back(i);
    } else if (const std::optional<std::int64_t>& value = classes[*row]) {
      result.images.push_back({paths[i], *value});
    }
  }
  if (result.images.empty()) fail(ErrorCode::invalid_data, "gives none of the images a class");
  if (!unlisted.empty()) {
    result.notes.push_back(fmt::format("it has no row for {} of the images, such as {}",
                                       unlisted.size(), excerpt(images[unlisted.front()])));
  }
  if (const std::size_t used = images.size() - unlisted.size(); used < rows.size()) {
    result.notes.push_back(fmt::format("{} of its {} rows are used", used, rows.size()));
  }
  return result;
}

}  // namespace

LabelledImages read_truth_file(const fs::path& folder, const fs::path& truth,
                               const Numbering& numbering) {
  const TextFile file = read_text(truth);
  const std::vector<fs::path> paths = list_images(folder);
  std::vector<std::string> images;
  images.reserve(paths.size());
  for (const fs::path& path : paths) {
    images.push_back(path == folder ? path.filename() : path.lexically_relative(folder));
  }
  LabelledImages result = with_context(truth.native(), [&] {
    try {
      return label(paths, images, file.text, numbering);
    } catch (const Error& error) {
      if (file.note.empty()) throw;
      fail(error.code(), "{}\n{}", error.what(), file.note);  // It may be the cause.
    }
  });
  if (!file.note.empty()) result.notes.push_back(file.note);
  for (std::string& note : result.notes) note = fmt::format("{}: {}", truth.string(), note);
  return result;
}

}  // namespace ferry::data
