#pragma once

#include <vector>

#include "graph/graph.h"
#include "isa/description.h"

namespace ferry::compile {

/// A Lookup as the engine holds it.
struct ActivationTable {
  std::vector<isa::TableSegment> segments;
  /// The real value of 1.0, going in and coming out. It is 1 but for outputs so large that they
  /// would saturate the engine's fixed point.
  double unit = 1;

  bool operator==(const ActivationTable&) const = default;
};

/// It follows from the Lookup's integers exactly, so that no maths library can change a byte.
ActivationTable table_for(const Lookup& lookup, const Encoding& output);

/// The largest input that still shows in a channel's codes, in the table's units.
double useful_reach(const Lookup& lookup, const Encoding& output, float scale, double unit);

}  // namespace ferry::compile
