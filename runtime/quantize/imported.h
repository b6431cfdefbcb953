#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

// A model that came quantised has an encoding wherever its file has a quantiser, which is not
// everywhere that the device stores a map. The others follow from these, with no calibration.

namespace ferry::quantize {

/// For each value of a float graph, the encoding that the model gives it, if any. A value whose
/// elements only come from a quantised one, or only go to one, has that one's.
std::vector<std::optional<Encoding>> given_encodings(const Graph& graph);

/// The same, and for each other value that is at most a convolution away from a quantiser, 16 bits
/// that span all that it could ever hold. Calibration does better for these, where there is any.
std::vector<std::optional<Encoding>> imported_encodings(const Graph& graph);

/// Removes from a quantised graph the device's quantisers that would only copy codes.
Graph drop_idle_quantisers(Graph graph);

}  // namespace ferry::quantize
