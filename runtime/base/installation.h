#pragma once

#include <filesystem>

namespace ferry::inline base {

/// The folder that holds this copy of Ferry's bin/, lib/ and share/: the build folder, or where it
/// was installed. It is found from the running code's own file, so the whole tree may be moved.
std::filesystem::path installation_prefix();

}  // namespace ferry::inline base
