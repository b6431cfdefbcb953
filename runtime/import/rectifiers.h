#pragma once

#include "graph/graph.h"

namespace ferry::import {

/// TensorFlow has no PReLU, and for years had no LeakyReLU, so graphs spell them out in many ways:
/// max(x, a * x), relu(x) - a * relu(-x), relu(x) + a * (x - abs(x)) / 2, where(x > 0, x, a * x).
/// So do the ONNX files made from them. This makes the last node of each the operator that the
/// device has, and leaves the others unread.
void recognise_rectifiers(Graph& graph);

}  // namespace ferry::import
