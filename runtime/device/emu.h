#pragma once

#include <memory>

#include "device/backend.h"

namespace ferry::device {

/// A card made of host memory, whose units run the emulator in `pool`.
std::unique_ptr<backend::Card> make_emulated_card(const overlay::Overlay& overlay,
                                                  std::shared_ptr<ThreadPool> pool);

}  // namespace ferry::device
