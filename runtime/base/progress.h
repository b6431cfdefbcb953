#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace ferry::inline base {

/// Hears how far long work has come: `done` of `total`, which is 0 if unknown. May be empty.
using Progress =
    std::function<void(std::string_view task, std::uint64_t done, std::uint64_t total)>;

}  // namespace ferry::inline base
