#pragma once

#include <optional>

#include "data/labels.h"
#include "ferry/options.h"
#include "graph/network.h"
#include "hub/locate.h"
#include "load/extras.h"
#include "load/source.h"

// What surrounds a graph: its preprocessing and labels. The user's word counts over the model's.

namespace ferry::load {

/// `network` is the source's, in float or quantised.
std::optional<Preprocessing> choose_preprocessing(const Source& source, const Network& network,
                                                  const Options& options, const Extras& extras);

/// A label file goes to the output that it fits.
data::Labels choose_labels(const Network& network, const Options& options,
                           const hub::LocalModel& files);

}  // namespace ferry::load
