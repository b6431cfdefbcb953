#include "base/cgroups.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <string>

#include "base/fail.h"
#include "base/integers.h"

namespace ferry::inline base {
namespace fs = std::filesystem;

std::vector<Cgroup> enclosing_cgroups(std::string_view controller, const fs::path& root) {
  std::vector<Cgroup> groups;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    Cgroup group{.folder = root / "sys/fs/cgroup"};
    if (!controllers.empty()) {
      if (fmt::format(",{},", controllers).find(fmt::format(",{},", controller)) ==
          std::string::npos)
        continue;
      group = {.folder = group.folder / controller, .version = 1};
    }
    groups.push_back(group);
    for (const fs::path& name : fs::path(path).relative_path()) {
      group.folder /= name;
      groups.push_back(group);
    }
  }
  return groups;
}

std::optional<int> cpu_quota(const fs::path& root) {
  std::optional<int> least;
  for (const Cgroup& group : enclosing_cgroups("cpu", root)) {
    // No quota is written as -1 in version 1, and as "max" in version 2.
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (group.version == 1) {
      std::ifstream(group.folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(group.folder / "cpu.cfs_period_us") >> period;
    } else {
      std::ifstream(group.folder / "cpu.max") >> quota >> period;
    }
    if (quota <= 0 || period <= 0) continue;
    least = static_cast<int>(std::min<std::int64_t>(
        divide_up(quota, period), least.value_or(std::numeric_limits<int>::max())));
  }
  return least;
}

}  // namespace ferry::inline base
