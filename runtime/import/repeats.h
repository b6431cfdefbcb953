#pragma once

#include "graph/graph.h"

namespace ferry::import {

/// Keras enlarges a map by reshaping, tiling and transposing it, an axis at a time. This makes the
/// last node of such a chain an Upsample, which the device has, and leaves the others unread.
void recognise_upsampling(Graph& graph);

}  // namespace ferry::import
