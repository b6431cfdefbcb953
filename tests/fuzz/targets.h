#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ferry::fuzz {

struct Target {
  std::string_view name;
  /// Returns if the input was taken, and throws an Error if it was refused. Any other exception,
  /// or an `internal` Error, is a finding.
  void (*read)(std::string_view input);
  /// Small inputs that it takes.
  std::vector<std::string> (*seeds)();
};

std::span<const Target> targets();

/// Whether `target` took the input. Lets findings through.
bool accepts(const Target& target, std::string_view input);

}  // namespace ferry::fuzz
