#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/network.h"
#include "quantize/calibration.h"

namespace ferry::load {

/// Calibration data: one path for each of a graph's inputs, each a folder of images or a .npy
/// batch.
using SampleFiles = std::vector<std::filesystem::path>;

/// Whether to read a path as a .npy array, and not as an image or a folder of them.
bool is_array(const std::filesystem::path& path);

/// A seeded draw that takes from all subfolders alike, divided in two.
struct SampleSet {
  quantize::Samples fitted;
  quantize::Samples held_out;
  std::vector<std::filesystem::path> held_out_images;  // Empty if the first input's is a .npy.
};

/// At most this many are fitted to, and by default at most this many are held out.
inline constexpr std::size_t kMostSamples = 256;

/// By default a fifth is held out. Images that cannot be read are passed over, each with a `note`.
SampleSet draw_samples(const Network& network, const SampleFiles& files,
                       std::optional<std::size_t> holdout, ThreadPool& pool,
                       const std::function<void(std::string_view)>& note);

/// Text that changes whenever the files do. It reads none of them.
std::string fingerprint(const SampleFiles& files);

}  // namespace ferry::load
