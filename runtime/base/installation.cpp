#include "base/installation.h"

#include <dlfcn.h>
#include <link.h>

namespace ferry::inline base {
namespace fs = std::filesystem;
namespace {

/// The shared library that holds this code, or else the program.
fs::path own_file() {
  Dl_info info{};
  link_map* object = nullptr;
  const bool in_library = ::dladdr1(reinterpret_cast<void*>(&own_file), &info,
                                    reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0 &&
                          object->l_name[0] != '\0';
  std::error_code ignored;
  return fs::canonical(in_library ? object->l_name : "/proc/self/exe", ignored);
}

fs::path find_prefix() {
  // Code is one level down (bin/), or two (lib/x86_64-linux-gnu/, lib/ferry/).
  const fs::path folder = own_file().parent_path();
  std::error_code ignored;
  for (const fs::path& prefix :
       {folder.parent_path(), folder.parent_path().parent_path(), folder}) {
    if (fs::is_directory(prefix / "share/ferry", ignored)) return prefix;
  }
  return folder.parent_path();
}

}  // namespace

fs::path installation_prefix() {
  static const fs::path prefix = find_prefix();
  return prefix;
}

}  // namespace ferry::inline base
