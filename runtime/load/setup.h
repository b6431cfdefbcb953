#pragma once

#include "execute/executor.h"
#include "ferry/options.h"

namespace ferry::load {

/// Throws invalid_argument for options that are wrong whatever the model. It touches nothing.
void check_options(const Options& options);

/// Checks the options, starts the threads and opens the device.
execute::Setup open_setup(const Options& options);

}  // namespace ferry::load
