#pragma once

#include "cli/inspect.h"
#include "load/loader.h"

namespace ferry::cli {

/// The --report of `compile` and `inspect`. It has each layer's error against float if `loader` has
/// a float source and samples.
void write_network_page(const Arguments& arguments, const Inspection& inspection,
                        load::Loader& loader);

}  // namespace ferry::cli
