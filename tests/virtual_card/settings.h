#pragma once

#include <string>
#include <string_view>

// What scripts/virtual-card asks for, through the environment.

namespace ferry::virtual_card {

/// The folder that stands for / in the paths of the card's sysfs entries and device nodes, or "".
const char* root();

/// "emu", or the module that has another engine.
std::string engine_kind();

/// Whether `--fault kind:number` was given.
bool has_fault(std::string_view kind, long number);

/// Says on standard error what a real driver would put in the kernel's log.
void log(std::string_view message);

}  // namespace ferry::virtual_card
