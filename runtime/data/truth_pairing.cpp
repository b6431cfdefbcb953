#include "data/truth_pairing.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "base/fail.h"
#include "data/class_index.h"
#include "data/text_file.h"

namespace ferry::data {
namespace {

std::string_view base_name(std::string_view file) { return file.substr(file.rfind('/') + 1); }
std::string_view stem(std::string_view name) { return name.substr(0, name.rfind('.')); }

/// The rows that may be about one image. Two tell all, if they disagree.
struct Candidates {
  std::optional<std::size_t> first;
  std::optional<std::size_t> dissenter;  // Has another class than the first.

  void add(std::size_t row, const RowClasses& classes) {
    const std::size_t known = first.value_or(row);
    if (classes[known] != classes[row]) dissenter = dissenter.value_or(std::max(known, row));
    first = std::min(known, row);
  }
};

/// Rows by their paths, so that each image costs a look-up for each of its folders.
class PathIndex {
 public:
  /// No image has more than `depth` slashes.
  PathIndex(const RowClasses& classes, std::size_t depth) : classes_(classes), depth_(depth) {}

  void add(std::string_view path, std::size_t row) {
    whole_[std::string(path)].add(row, classes_);
    for (const std::string_view end : ends_of(path)) ends_[std::string(end)].add(row, classes_);
  }

  // Each adds the rows whose path is `image`'s, has more leading folders, or has fewer.
  void find_same(std::string_view image, Candidates& found) const { find(whole_, image, found); }
  void find_longer(std::string_view image, Candidates& found) const { find(ends_, image, found); }
  void find_shorter(std::string_view image, Candidates& found) const {
    for (const std::string_view end : ends_of(image)) find(whole_, end, found);
  }

 private:
  using Map = std::unordered_map<std::string, Candidates>;

  [[nodiscard]] std::vector<std::string_view> ends_of(std::string_view path) const {
    std::vector<std::string_view> ends;
    for (std::size_t i = path.size(); i > 0 && ends.size() <= depth_; --i) {
      if (path[i - 1] == '/') ends.push_back(path.substr(i));
    }
    return ends;
  }

  void find(const Map& map, std::string_view path, Candidates& found) const {
    const auto entry = map.find(std::string(path));
    if (entry == map.end()) return;
    for (const auto& row : {entry->second.first, entry->second.dissenter}) {
      if (row) found.add(*row, classes_);
    }
  }

  const RowClasses& classes_;
  std::size_t depth_;
  Map whole_;
  Map ends_;
};

/// The rows that fit an image's path within the folder best, and how well. Either may have more
/// leading folders than the other, and a row may lack the extension or differ in case.
std::pair<Candidates, int> closest_rows(std::string_view image, const PathIndex& exact,
                                        const PathIndex& folded) {
  Candidates found;
  exact.find_same(image, found);
  if (found.first) return {found, 4};
  exact.find_longer(image, found);
  if (found.first) return {found, 3};
  exact.find_shorter(image, found);
  if (found.first) return {found, 2};
  const std::size_t extension = base_name(image).size() - stem(base_name(image)).size();
  for (const std::string& spelling :
       {fold_name(image), fold_name(image.substr(0, image.size() - extension))}) {
    folded.find_same(spelling, found);
    folded.find_longer(spelling, found);
    folded.find_shorter(spelling, found);
  }
  return {found, 1};
}

/// A name such as "img12.png" as "img" and 12.
std::pair<std::string_view, std::int64_t> split_serial(std::string_view image) {
  const std::string_view name = stem(image);
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  return {name.substr(0, digits), parse_integer(name.substr(digits)).value_or(-1)};
}

}  // namespace

std::string place_of(const TruthRow& row) {
  if (row.line > 0) return fmt::format("line {}", row.line);
  return row.file.empty() ? "an entry" : excerpt(row.file);
}

ImageNames names_of(const std::vector<std::string>& images) {
  std::unordered_set<std::string> names;
  for (const std::string& image : images) {
    names.insert({fold_name(base_name(image)), fold_name(stem(base_name(image)))});
  }
  return {images.size(), [names = std::move(names)](std::string_view file) {
            return names.contains(fold_name(base_name(file)));
          }};
}

Pairing pair_by_name(const std::vector<std::string>& images, const std::vector<TruthRow>& rows,
                     const RowClasses& classes) {
  std::size_t depth = 0;
  for (const std::string& image : images) {
    depth = std::max<std::size_t>(depth, std::ranges::count(image, '/'));
  }
  PathIndex exact(classes, depth);
  PathIndex folded(classes, depth);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const std::string_view file = rows[r].file;
    const std::string_view path = file.substr(file.starts_with("./") ? 2 : 0);
    exact.add(path, r);
    folded.add(fold_name(path), r);
  }

  Pairing pairing(images.size());
  std::vector<int> fits(images.size());
  std::vector<int> best_fit_of_row(rows.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    const auto [found, fit] = closest_rows(images[i], exact, folded);
    if (!found.first) continue;
    const std::size_t row = found.first.value();
    if (found.dissenter) {
      fail(ErrorCode::invalid_data, "{} and {} give {} different classes", place_of(rows[row]),
           place_of(rows[found.dissenter.value()]), excerpt(images[i]));
    }
    pairing[i] = row;
    fits[i] = fit;
    best_fit_of_row[row] = std::max(best_fit_of_row[row], fit);
  }

  // A row is about one image: the one that it fits best.
  std::unordered_map<std::size_t, std::size_t> image_of_row;
  for (std::size_t i = 0; i < images.size(); ++i) {
    std::optional<std::size_t>& row = pairing[i];
    if (row && fits[i] < best_fit_of_row[*row]) row.reset();
    if (!row) continue;
    const std::size_t other = image_of_row.try_emplace(*row, i).first->second;
    if (other == i) continue;
    fail(ErrorCode::invalid_data, "{} could mean {} or {}\nwrite its path within the folder",
         place_of(rows[*row]), excerpt(images[other]), excerpt(images[i]));
  }
  return pairing;
}

Pairing pair_by_position(const std::vector<std::string>& images, const std::vector<TruthRow>& rows,
                         std::vector<std::string>& notes) {
  Pairing pairing(images.size());
  const auto has_imagenet_serial = [&](std::string_view image) {
    const auto [prefix, serial] = split_serial(base_name(image));
    return prefix.starts_with("ILSVRC") && serial >= 1 && serial <= std::ssize(rows);
  };
  if (rows.size() != images.size() && std::ranges::all_of(images, has_imagenet_serial)) {
    for (std::size_t i = 0; i < images.size(); ++i) pairing[i] = split_serial(images[i]).second - 1;
    notes.emplace_back("it names no files, so each image takes the row that its name numbers");
    return pairing;
  }
  if (rows.size() != images.size()) {
    fail(ErrorCode::invalid_data,
         "names none of the images, and its {} rows are not one for each of the {}\n"
         "its first row is {}, and the first image is {}",
         rows.size(), images.size(), excerpt(rows.front().value), excerpt(images.front()));
  }

  std::vector<std::size_t> order(images.size());
  std::iota(order.begin(), order.end(), 0);
  const bool one_series = std::ranges::all_of(images, [&](const std::string& image) {
    return split_serial(image).first == split_serial(images.front()).first;
  });
  if (one_series) {
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return split_serial(images[i]); });
  }
  for (std::size_t row = 0; row < order.size(); ++row) pairing[order[row]] = row;
  notes.push_back(fmt::format("it names no files, so its rows go to the images in {} order",
                              one_series ? "numerical" : "sorted"));
  return pairing;
}

}  // namespace ferry::data
