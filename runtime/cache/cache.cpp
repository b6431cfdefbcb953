#include "cache/cache.h"

#include <algorithm>

#include "base/environment.h"
#include "base/fail.h"
#include "base/file.h"
#include "cache/checksum.h"

namespace ferry::cache {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kKeyDigits = 32;
constexpr std::size_t kMaxNameBytes = 80;

/// An entry, or what a killed process left of one. $FERRY_CACHE may hold other files too.
bool is_ours(std::string_view name) {
  if (name.starts_with(".ferry-") && name.ends_with(".part")) return true;
  return name.size() > kKeyDigits && is_hexadecimal(name.substr(0, kKeyDigits)) &&
         name[kKeyDigits] == '+';
}

}  // namespace

Cache Cache::from_environment() {
  return Cache(path_variable({"FERRY_CACHE"}).value_or(user_cache_folder() / "ferry"));
}

fs::path Cache::path(std::string_view kind, std::string_view name, std::string_view key) const {
  std::string tail(name.substr(name.size() - std::min(name.size(), kMaxNameBytes)));
  std::ranges::replace_if(
      tail, [](char letter) { return letter == '/' || letter <= ' ' || letter > '~'; }, '_');
  return folder_ / kind / fmt::format("{}+{}", sha256(bytes_of(key)).substr(0, kKeyDigits), tail);
}

std::optional<std::string> Cache::store(const fs::path& entry,
                                        const std::function<void(const fs::path&)>& write) const {
  std::error_code error;
  fs::create_directories(entry.parent_path(), error);
  if (error) return fmt::format("{}: cannot write: {}", folder_.string(), error.message());
  try {
    write(entry);
    return std::nullopt;
  } catch (const Error& failure) {
    if (failure.code() != ErrorCode::io && failure.code() != ErrorCode::not_found) throw;
    return failure.what();
  }
}

std::vector<CacheEntry> Cache::list() const {
  std::vector<CacheEntry> entries;
  for (const fs::path& kind : children(folder_)) {
    for (const fs::path& file : children(kind)) {
      std::error_code error;
      const std::uint64_t bytes = fs::file_size(file, error);
      if (!error && is_ours(file.filename().native())) {
        entries.push_back({kind.filename(), file, bytes});
      }
    }
  }
  return entries;
}

std::uint64_t Cache::clear() const {
  std::uint64_t freed = 0;
  for (const CacheEntry& entry : list()) {
    std::error_code error;
    if (fs::remove(entry.path, error)) freed += entry.bytes;
    if (error) fail(ErrorCode::io, "{}: cannot remove: {}", entry.path.string(), error.message());
  }
  return freed;
}

}  // namespace ferry::cache
