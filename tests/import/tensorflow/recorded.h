#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "compile/harness.h"
#include "import/import.h"

// The graphs in graphs/ were written by TensorFlow, and outputs.txt holds what it computed from
// them and from the data set's models. long/record.py remakes both.

namespace ferry::test {

Graph import_recorded(std::string_view file, const import::ImportOptions& options = {});

/// The inputs that TensorFlow was given, as one sample.
quantize::Samples recorded_inputs(const Graph& graph);

/// Whether the graph's outputs have the names and shapes recorded for `name`, and `results` their
/// values, to within `tolerance` of each output's largest.
::testing::AssertionResult matches_tensorflow(std::string_view name, const Graph& graph,
                                              const Tensors& results, float tolerance);

/// The same for a run in float, to within 1e-4.
::testing::AssertionResult matches_tensorflow(std::string_view name, const Graph& graph);

/// The operators that a graph leaves to the host, apart from those that move no element.
std::string host_operators(Graph graph);

}  // namespace ferry::test
