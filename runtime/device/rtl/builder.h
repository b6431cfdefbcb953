#pragma once

#include <memory>
#include <string>

#include "isa/description.h"
#include "verilator/pins.h"

namespace ferry::rtl {

/// Such as "Verilator 5.006". Throws device_unavailable if it is missing or too old.
std::string verilator_version();

/// An engine of this shape, not yet reset. The first use of a shape builds its simulator, which
/// takes up to a few minutes, and keeps it in Ferry's cache. Throws device_unavailable.
std::unique_ptr<Model> make_model(const isa::EngineShape& shape, int seed);

}  // namespace ferry::rtl
