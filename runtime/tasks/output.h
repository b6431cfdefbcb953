#pragma once

#include "graph/graph.h"

// What a graph itself shows of one of its outputs.

namespace ferry::tasks {

/// The node that computes a value's elements, looking past those that only move or quantise them.
const Node* origin_of(const Graph& graph, ValueId value);

/// What an output of quantised integers stands for. Any other stands for itself.
Coding coding_of(const Graph& graph, ValueId output);

/// Whether it comes from a softmax or a sigmoid.
bool holds_probabilities(const Graph& graph, ValueId output);

/// Whether the floats stand for indexes.
bool holds_indexes(const Graph& graph, ValueId output);

/// Whether its elements are picked anew for each sample, as a top k is, so that a place is no
/// class.
bool holds_selection(const Graph& graph, ValueId output);

Shape without_ones(Shape shape);

}  // namespace ferry::tasks
