#pragma once

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

namespace ferry::test {

/// The main() of a program that lets Python tests compare a component with Python's libraries.
inline int run_probe(int argc, char** argv, void (*probe)(const std::vector<std::string>&)) {
  constexpr int kRefused = 3;  // Sanitizers exit with 1.
  try {
    probe({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return kRefused;
  }
}

}  // namespace ferry::test
