#pragma once

#include <cstdint>
#include <filesystem>

namespace ferry::execute {

/// Bytes that this process could take without swapping or being killed: the least that the machine
/// and each enclosing cgroup, of version 1 or 2, have left. /proc and /sys are read under `root`.
std::uint64_t available_memory(const std::filesystem::path& root = "/");

}  // namespace ferry::execute
