#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "base/shared_array.h"

namespace ferry::data {

/// A NumPy array, as floats in C order.
struct NpyArray {
  std::vector<std::int64_t> shape;
  SharedArray<float> values;  // Mapped, if that is how the file holds them.
};

/// Reads booleans, integers and floats of any width, order and byte order.
NpyArray read_npy(const std::filesystem::path& path);

/// Writes the file whole or not at all.
void write_npy(const std::filesystem::path& path, std::span<const std::int64_t> shape,
               std::span<const float> values);
void write_npy(const std::filesystem::path& path, std::span<const std::int64_t> shape,
               std::span<const std::int64_t> values);

}  // namespace ferry::data
