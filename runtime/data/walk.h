#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ferry/error.h"

namespace ferry::data {

/// An image to open, or a folder that cannot be listed.
struct Found {
  std::filesystem::path path;
  std::optional<Error> error;
};

/// Visits the images under a folder, depth first, with each folder's names in byte order. It holds
/// only the names in the folders that it is inside. Hidden files, files that are images neither by
/// extension nor by content, and links to folders that are visited anyway are passed over.
class FolderWalk {
 public:
  /// A `root` that is not a folder is visited itself, whatever it is.
  explicit FolderWalk(std::filesystem::path root);

  std::optional<Found> next();

 private:
  struct Level {
    std::filesystem::path folder;
    std::vector<std::string> names;  // Still to visit, the next one last.
  };

  /// Enters a folder. Gives what to report, if anything.
  std::optional<Found> enter(const std::filesystem::path& folder);

  std::filesystem::path root_;
  bool started_ = false;
  std::set<std::filesystem::path> linked_;  // Where the links that were followed lead.
  std::vector<Level> levels_;
};

/// All that a FolderWalk finds. Throws if a folder cannot be listed, or if there is no image.
std::vector<std::filesystem::path> list_images(const std::filesystem::path& root);

/// The names of the subfolders that are not hidden, in Keras's and torchvision's order.
std::vector<std::string> list_subfolders(const std::filesystem::path& folder);

}  // namespace ferry::data
