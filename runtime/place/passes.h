#pragma once

#include "place/editor.h"

// The passes of prepare_for_device(), in their order.

namespace ferry::place {

/// What works on a reshaped or transposed feature map comes to work on the map itself: the layers
/// of 1-D and NHWC networks, a dense layer at every pixel, and those of a squeeze-excite gate.
void move_to_feature_maps(Editor& editor);

/// Splits, slices and shuffles of channels become a Gather; space-to-depth and its inverse,
/// convolutions.
void recognise_selections(Editor& editor);

/// Any function of one element becomes a Lookup, however many nodes spell it.
void tabulate_activations(Editor& editor);

/// A large mean goes row by row, halving becomes a pool, and a gate for each pixel gets every
/// channel.
void respell_pools_and_gates(Editor& editor);

/// Layers that only strided 1x1 convolutions read compute just the pixels that those do.
void skip_unread_pixels(Editor& editor);

}  // namespace ferry::place
