#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ferry::cache {

struct CacheEntry {
  std::string kind;
  std::filesystem::path path;
  std::uint64_t bytes = 0;
};

/// Ferry's own cache, of what can be made again. Downloads are in the hub's cache instead.
class Cache {
 public:
  /// $FERRY_CACHE, or else ferry/ in $XDG_CACHE_HOME or ~/.cache. Nothing is created yet.
  static Cache from_environment();
  explicit Cache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Where an entry is or would be. `kind` is a word, such as "models"; `name` is for people, such
  /// as "resnet50.ferry"; `key` is any text that holds all that the contents depend on.
  [[nodiscard]] std::filesystem::path path(std::string_view kind, std::string_view name,
                                           std::string_view key) const;

  /// Makes the folder of `entry` and calls `write(entry)`, which must write it atomically. A full
  /// or read-only cache is no reason to stop, so failure is returned, as a message.
  std::optional<std::string> store(
      const std::filesystem::path& entry,
      const std::function<void(const std::filesystem::path&)>& write) const;

  [[nodiscard]] std::vector<CacheEntry> list() const;

  /// Removes what list() gives, and no other file. Returns the bytes freed.
  std::uint64_t clear() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace ferry::cache
