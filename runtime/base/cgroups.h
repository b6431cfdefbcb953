#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

// A container's limits are those of its control groups. /proc and /sys are read under `root`.

namespace ferry::inline base {

struct Cgroup {
  std::filesystem::path folder;
  int version = 2;
};

/// Each group whose limits for `controller`, such as "memory", may bind this process: its own and
/// those above. Some of the folders may not exist, since a container sees only its own part.
std::vector<Cgroup> enclosing_cgroups(std::string_view controller,
                                      const std::filesystem::path& root);

/// The tightest of their CPU quotas, rounded up to whole cores, if any has one.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace ferry::inline base
