#pragma once

#include "graph/graph.h"

// Passes over float graphs. Each keeps what the graph computes, and the names of its outputs.

namespace ferry::inline graph {

/// Rewrites a graph into few nodes, of the kinds that the device runs:
/// - batch norms, and Add, Sub, Mul and Div by a constant for each channel, fold into the Conv,
///   ConvTranspose or Gemm before them; on other feature maps they become one BatchNormalization;
/// - zero padding folds into the window after it;
/// - MatMul by a constant becomes Gemm, a mean over H and W GlobalAveragePool, a whole-factor
///   nearest Resize Upsample, and Max or Min with a number Clip;
/// - chains of Reshape, Transpose or Clip merge, and nodes that change nothing go.
/// Large weights are never copied, so they are in memory once. Ends with remove_dead_code().
Graph simplify(Graph graph);

/// Drops the nodes, constants and inputs that no output depends on.
Graph remove_dead_code(Graph graph);

/// Turns a graph for a fixed batch into one for a batch of one, if every node can be shown to keep
/// the samples apart. Otherwise the whole batch stays one sample.
Graph separate_samples(Graph graph);

/// Adds "#2", "#3"... to repeated names of nodes and of values. Inputs and outputs come first.
Graph make_names_unique(Graph graph);

}  // namespace ferry::inline graph
