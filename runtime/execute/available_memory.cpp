#include "execute/available_memory.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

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
  const char* mount;
  const char* limit;
  const char* usage;
  const char* stat_prefix;
};

constexpr Controller kVersion1 = {"sys/fs/cgroup/memory", "memory.limit_in_bytes",
                                  "memory.usage_in_bytes", "total_"};
constexpr Controller kVersion2 = {"sys/fs/cgroup", "memory.max", "memory.current", ""};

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

std::uint64_t left_in_hierarchy(const fs::path& root, const Controller& controller,
                                const fs::path& group) {
  fs::path folder = root / controller.mount;
  std::uint64_t left = left_in_group(folder, controller);
  for (const fs::path& name : group.relative_path()) {
    folder /= name;
    left = std::min(left, left_in_group(folder, controller));
  }
  return left;
}

}  // namespace

std::uint64_t available_memory(const fs::path& root) {
  const auto kibibytes = read_number(root / "proc/meminfo", "MemAvailable:");
  std::uint64_t left = kibibytes ? *kibibytes * 1024 : kUnlimited;

  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (controllers.empty()) {
      left = std::min(left, left_in_hierarchy(root, kVersion2, group));
    } else if (controllers.find("memory") != std::string::npos) {
      left = std::min(left, left_in_hierarchy(root, kVersion1, group));
    }
  }
  return left;
}

}  // namespace ferry::execute
