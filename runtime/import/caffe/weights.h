#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "import/builder.h"

namespace ferry::import::caffe {

/// An array that a layer has learned. Its role matters only if it has to be made up.
struct Parameter {
  enum class Role { filters, offsets, gains, slopes };
  Role role;
  Shape shape;
  double taps = 1;  // Of filters: how many inputs go into one output.
};

/// Gives the parameters, in Caffe's order, of the named layer that reads `input`. It reserves their
/// memory with the builder before it allocates any.
using Weights = std::function<std::vector<SharedArray<float>>(
    const std::string& layer, ValueId input, const std::vector<Parameter>& parameters)>;

/// From a .caffemodel file, matched by layer name. Its other layers are ignored.
Weights stored_weights(const std::filesystem::path& path, Builder& builder);

/// The same on every machine, and scaled to keep activations near the size of the input.
Weights random_weights(Builder& builder);

}  // namespace ferry::import::caffe
