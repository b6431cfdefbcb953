#include <algorithm>
#include <numeric>

#include "base/integers.h"
#include "base/option_names.h"
#include "data/class_index.h"
#include "data/text_file.h"
#include "data/truth.h"
#include "data/walk.h"

namespace ferry::data {
namespace fs = std::filesystem;
namespace {

using Classes = std::vector<std::int64_t>;  // For each subfolder.

/// What `find` gives for each name, or nothing if it fails on one.
template <class Find>
std::optional<Classes> find_all(const std::vector<std::string>& names, const Find& find) {
  Classes classes;
  for (const std::string& name : names) {
    const std::optional<std::int64_t> found = find(name);
    if (!found) return std::nullopt;
    classes.push_back(*found);
  }
  return classes;
}

/// Sorted order holds only if no class lacks its folder, or all after the gap would shift.
Classes numbers_of(const std::vector<std::string>& names, const Numbering& numbering,
                   const ClassIndex& index, std::string& note) {
  const std::optional<Classes> numbers = find_all(names, parse_integer);
  const std::int64_t count = std::ssize(names);
  if (numbers && count == numbering.classes && numbering.offset != 0) return *numbers;
  if (count == numbering.classes || count == numbering.classes - numbering.offset) {
    if (numbers && !std::ranges::is_sorted(*numbers)) {
      note = "its subfolders are in Keras's and torchvision's order, where \"10\" is before \"2\"";
    } else if (!numbering.labels.names.empty()) {
      note = "its subfolders are not named as the model's classes, so their sorted order counts";
    }
    Classes sorted(count);
    std::iota(sorted.begin(), sorted.end(), 0);
    return sorted;
  }
  if (numbers) return *numbers;
  const auto unknown = std::ranges::find_if(names, [&](auto& name) { return !index.find(name); });
  fail(ErrorCode::invalid_data,
       "has {} subfolders for the model's {} classes, and {} is not the name of exactly one\n"
       "give {} or {}, or a subfolder for each class",
       count, numbering.classes, excerpt(*unknown), option("labels"), option("truth"));
}

std::vector<std::optional<std::int64_t>> classes_of(const std::vector<std::string>& names,
                                                    const Numbering& numbering, std::string& note) {
  if (names.empty()) {
    fail(ErrorCode::invalid_data, "has no subfolders to take classes from\ngive {}",
         option("truth"));
  }
  const ClassIndex index(numbering.labels);
  const auto named = find_all(names, [&](const std::string& name) { return index.find(name); });
  const Classes numbers = named ? *named : numbers_of(names, numbering, index, note);

  std::vector<std::optional<std::int64_t>> classes(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (numbers[i] == numbering.ignore) continue;
    const std::int64_t number = checked_add(numbers[i], named ? 0 : numbering.offset);
    if (number < 0 || number >= numbering.classes) {
      fail(ErrorCode::invalid_data, "subfolder {} would be class {}, but the model has 0 to {}",
           excerpt(names[i]), number, numbering.classes - 1);
    }
    classes[i] = number;
  }
  return classes;
}

}  // namespace

LabelledImages read_class_folders(const fs::path& folder, const Numbering& numbering) {
  const std::vector<std::string> names = list_subfolders(folder);
  std::string note;
  const auto classes =
      with_context(folder.native(), [&] { return classes_of(names, numbering, note); });

  LabelledImages result;
  if (!note.empty()) result.notes.push_back(fmt::format("{}: {}", folder.string(), note));
  std::size_t loose = 0;
  for (fs::path& image : list_images(folder)) {
    const std::string top = *image.lexically_relative(folder).begin();
    const auto name = std::ranges::lower_bound(names, top);
    if (name == names.end() || *name != top) {
      ++loose;
    } else if (const std::optional<std::int64_t>& value = classes[name - names.begin()]) {
      result.images.push_back({std::move(image), *value});
    }
  }
  if (result.images.empty()) {
    fail(ErrorCode::invalid_data, "{}: has no images in its subfolders", folder.string());
  }
  if (loose > 0) {
    result.notes.push_back(fmt::format("{}: left out {} of its images, for being in no subfolder",
                                       folder.string(), loose));
  }
  return result;
}

}  // namespace ferry::data
