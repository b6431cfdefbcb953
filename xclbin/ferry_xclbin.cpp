// Makes the containers that emulation uses, and finishes those that Vitis links.

#include <cstdio>
#include <string>
#include <vector>

#include "base/fail.h"
#include "base/file.h"
#include "overlay/writer.h"

namespace {

constexpr const char* kUsage =
    "usage: ferry-xclbin make DESCRIPTION.json OUTPUT.xclbin\n"
    "         writes a container without a bitstream\n"
    "       ferry-xclbin stamp DESCRIPTION.json LINKED.xclbin OUTPUT.xclbin\n"
    "         adds the engine's shape to a file that Vitis linked\n";

int run(const std::vector<std::string>& arguments) {
  using namespace ferry;
  if (arguments.size() == 3 && arguments[0] == "make") {
    write_file(arguments[2], overlay::make_container(overlay::read_description(arguments[1])));
  } else if (arguments.size() == 4 && arguments[0] == "stamp") {
    const overlay::Description description = overlay::read_description(arguments[1]);
    const SharedBytes linked = read_whole_file(arguments[2]);
    write_file(arguments[3], with_context(arguments[2], [&] {
                 return overlay::stamp_container(description, linked.span());
               }));
  } else {
    std::fputs(kUsage, stderr);
    return 2;
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ferry-xclbin: %s\n", error.what());
    return 1;
  }
}
