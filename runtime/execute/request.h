#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "base/shared_array.h"
#include "execute/picture_input.h"
#include "execute/sparse_outputs.h"
#include "ferry/image.h"

namespace ferry::execute {

/// One sample's worth of an input. `input` outlives the request.
struct ImageSource {
  Image image;
  const PictureInput* input = nullptr;
};

/// One graph input, for all of a request's samples. A tensor's values are finite.
using Source = std::variant<SharedArray<float>, ImageSource>;

/// One sample's results, in the order of Graph::outputs.
using Outputs = std::span<const std::span<const float>>;

struct Request {
  std::int64_t samples = 1;
  std::vector<Source> inputs;  // In the order of Graph::inputs.
  /// Called once for each sample that succeeds, from any thread. `outputs` do not outlast the call.
  std::function<void(std::int64_t sample, Outputs outputs)> deliver;

  /// For a request of one picture that wants few of its outputs' elements, in place of `deliver`.
  /// All such requests to one executor have the same `sparse`, which outlives them.
  const SparseOutputs* sparse = nullptr;
  std::function<void(const SparseOutputs::Sources&, const image::Geometry&)> deliver_sparse;
};

/// One place in a batch.
struct Sample {
  const Request* request = nullptr;
  std::int64_t index = 0;
  std::exception_ptr error;
};

}  // namespace ferry::execute
