#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "overlay/metadata.h"

namespace ferry::overlay {

/// A container with all that Vitis would put in it but the bitstream, and marked as such. The same
/// description always gives the same bytes.
std::vector<std::uint8_t> make_container(const Description& description);

/// A file that Vitis linked, with the engine's shape added and all else kept. Throws unless the
/// result is an overlay with as many units as the description.
std::vector<std::uint8_t> stamp_container(const Description& description,
                                          std::span<const std::uint8_t> linked);

}  // namespace ferry::overlay
