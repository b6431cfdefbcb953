#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "device/backend.h"

namespace ferry::device {

/// Loads the module if need be, and describes what it is built on. Throws device_unavailable.
std::string describe_driver(std::string_view kind);

/// Opens a card through the back end called `kind`. Throws device_unavailable.
std::shared_ptr<backend::Card> open_with_driver(std::string_view kind,
                                                const backend::Request& request);

}  // namespace ferry::device
