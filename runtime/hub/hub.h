#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "hub/download.h"
#include "hub/locate.h"
#include "hub/recipe.h"

namespace ferry::hub {

/// The Hugging Face hub, through the cache that its own clients keep:
///
///     models--owner--name/blobs/CHECKSUM
///     models--owner--name/snapshots/COMMIT/FILE    a link to a blob
///     models--owner--name/refs/BRANCH              a commit
class Hub {
 public:
  /// Reads the HF_* variables.
  explicit Hub(Access access);

  /// How hard to try. A file that Ferry can do without should not keep it waiting.
  enum class Effort { full, brief };

  /// Where the file is or would be.
  [[nodiscard]] std::filesystem::path path(const PinnedFile& file) const;

  /// Downloads the file unless it is here and whole.
  std::filesystem::path fetch(const PinnedFile& file, Effort effort = Effort::full) const;

  /// The commit that a branch or tag led to when it was last asked for. Asks if it never was.
  [[nodiscard]] std::string commit(const std::string& repository,
                                   const std::string& revision) const;

  /// Like fetch(), with the checksum that the hub gives. Nothing if the hub says that the commit
  /// has no such file; any other 404 is not_found.
  [[nodiscard]] std::optional<std::filesystem::path> fetch_if_any(const std::string& repository,
                                                                  const std::string& commit,
                                                                  const std::string& name) const;

 private:
  [[nodiscard]] std::filesystem::path folder(const std::string& repository) const;
  [[nodiscard]] HttpRequest request(const PinnedFile& file) const;
  [[nodiscard]] HttpResponse describe(const PinnedFile& file) const;
  [[nodiscard]] Download job(const PinnedFile& file, const std::string& checksum) const;
  void link(const std::filesystem::path& blob, const PinnedFile& file) const;

  Access access_;
  std::filesystem::path home_;
  std::filesystem::path root_;
  std::string endpoint_;
};

}  // namespace ferry::hub
