#pragma once

#include "base/thread_pool.h"
#include "graph/graph.h"

namespace ferry::quantize {

/// Rounds float filters to 8 bits for an input with this encoding. Filters that come with scales,
/// as those of a model quantised elsewhere do, keep them if the input's channels share one scale.
Filters round_filters(const Filters& filters, const Encoding& input, ThreadPool& pool);

/// The float filters that rounded ones stand for.
Filters restore_filters(const Filters& filters, const Encoding& input);

}  // namespace ferry::quantize
