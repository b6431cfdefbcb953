#include "execute/available_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "base/cgroups.h"

namespace ferry::execute {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::int64_t>::max();

/// The number that follows the word `key`, or with no key the one that starts the file.
std::optional<std::uint64_t> read_number(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) continue;
  std::uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

struct Controller {
  const char* limit;
  const char* usage;
  const char* stat_prefix;
};

constexpr Controller kVersion1 = {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"};
constexpr Controller kVersion2 = {"memory.max", "memory.current", ""};

std::uint64_t left_in_group(const fs::path& folder, const Controller& controller) {
  const auto limit = read_number(folder / controller.limit);
  if (!limit) return kUnlimited;
  std::uint64_t used = read_number(folder / controller.usage).value_or(0);
  // Usage counts the page cache, which the kernel gives up before it kills.
  for (const char* pages : {"active_file", "inactive_file"}) {
    const auto cached =
        read_number(folder / "memory.stat", std::string(controller.stat_prefix) + pages);
    used -= std::min(used, cached.value_or(0));
  }
  return *limit - std::min(*limit, used);
}

}  // namespace

std::uint64_t available_memory(const fs::path& root) {
  const auto kibibytes = read_number(root / "proc/meminfo", "MemAvailable:");
  std::uint64_t left = kibibytes ? *kibibytes * 1024 : kUnlimited;

  for (const Cgroup& group : enclosing_cgroups("memory", root)) {
    left = std::min(left, left_in_group(group.folder, group.version == 1 ? kVersion1 : kVersion2));
  }
  return left;
}

}  // namespace ferry::execute
