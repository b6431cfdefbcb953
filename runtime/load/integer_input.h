#pragma once

#include "ferry/preprocessing.h"
#include "graph/graph.h"

namespace ferry::load {

/// Preprocessing that gives the integers that an input takes. Users may state it as those integers,
/// or as the reals that they stand for; whichever fills the input's range better is meant. Throws
/// invalid_argument if neither fits. For an input of reals, it returns `steps`.
Preprocessing fit_to_integers(const Preprocessing& steps, const Value& input,
                              std::int64_t channels);

}  // namespace ferry::load
