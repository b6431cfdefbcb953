#include "data/walk.h"

#include <algorithm>
#include <utility>

#include "base/fail.h"
#include "image/decode.h"

namespace ferry::data {
namespace fs = std::filesystem;
namespace {

bool is_hidden(std::string_view name) { return name.starts_with('.') || name == "__MACOSX"; }

std::vector<std::string> sorted_names(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::string name = entry->path().filename();
    if (!is_hidden(name)) names.push_back(std::move(name));
  }
  if (error) {
    fail(error == std::errc::no_such_file_or_directory ? ErrorCode::not_found : ErrorCode::io,
         "{}: cannot list: {}", folder.string(), error.message());
  }
  std::ranges::sort(names);
  return names;
}

/// Whether a walk of `outer` comes to `inner` without following a link. Both are canonical.
bool reaches(const fs::path& outer, const fs::path& inner) {
  const auto rest = std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end());
  return rest.first == outer.end() &&
         std::none_of(rest.second, inner.end(),
                      [](const fs::path& name) { return is_hidden(name.native()); });
}

/// Where `folder` leads, if it is a link.
std::optional<fs::path> link_target(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_symlink(folder, ignored)) return std::nullopt;
  return fs::canonical(folder, ignored);
}

bool leads_back(const fs::path& target, const fs::path& root) {
  std::error_code ignored;
  const fs::path real_root = fs::canonical(root, ignored);
  return reaches(real_root, target) || reaches(target, real_root);
}

}  // namespace

FolderWalk::FolderWalk(fs::path root) : root_(std::move(root)) {}

std::optional<Found> FolderWalk::enter(const fs::path& folder) {
  try {
    std::vector<std::string> names = sorted_names(folder);
    std::ranges::reverse(names);
    levels_.push_back({folder, std::move(names)});
    return std::nullopt;
  } catch (const Error& error) {
    return Found{folder, error};
  }
}

std::optional<Found> FolderWalk::next() {
  std::error_code ignored;
  if (!std::exchange(started_, true)) {
    if (!fs::is_directory(root_, ignored)) return Found{root_};
    if (std::optional<Found> failure = enter(root_)) return failure;
  }
  while (!levels_.empty()) {
    Level& level = levels_.back();
    if (level.names.empty()) {
      levels_.pop_back();
      continue;
    }
    fs::path path = level.folder / level.names.back();
    level.names.pop_back();

    const fs::file_status status = fs::status(path, ignored);
    if (fs::is_directory(status)) {
      const std::optional<fs::path> target = link_target(path);
      if (target && (leads_back(*target, root_) || !linked_.insert(*target).second)) continue;
      if (std::optional<Found> failure = enter(path)) return failure;
    } else if (!fs::is_other(status) && image::looks_like_image(path)) {
      // A broken link with an image's name is visited too, so that it gets its error.
      return Found{std::move(path)};
    }
  }
  return std::nullopt;
}

std::vector<fs::path> list_images(const fs::path& root) {
  if (std::error_code ignored; !fs::exists(root, ignored)) {
    fail(ErrorCode::not_found, "{}: there is no such file or folder", root.string());
  }
  std::vector<fs::path> images;
  FolderWalk walk(root);
  while (std::optional<Found> found = walk.next()) {
    if (found->error) throw Error(*found->error);
    images.push_back(std::move(found->path));
  }
  if (images.empty()) fail(ErrorCode::not_found, "{}: has no images", root.string());
  return images;
}

std::vector<std::string> list_subfolders(const fs::path& folder) {
  std::vector<std::string> names = sorted_names(folder);
  std::erase_if(names, [&](const std::string& name) {
    std::error_code ignored;
    if (!fs::is_directory(folder / name, ignored)) return true;
    const std::optional<fs::path> target = link_target(folder / name);
    return target && leads_back(*target, folder);
  });
  return names;
}

}  // namespace ferry::data
