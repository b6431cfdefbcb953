// libFuzzer's entry points. $FERRY_FUZZ_TARGET names the target, and its seeds are added to the
// folder $FERRY_FUZZ_CORPUS.

#include <cstdlib>
#include <stdexcept>

#include "base/file.h"
#include "fuzz/targets.h"

namespace {

const ferry::fuzz::Target& chosen_target() {
  const char* name = std::getenv("FERRY_FUZZ_TARGET");
  for (const ferry::fuzz::Target& target : ferry::fuzz::targets()) {
    if (name != nullptr && target.name == name) return target;
  }
  throw std::invalid_argument("FERRY_FUZZ_TARGET names no target");
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  if (const char* corpus = std::getenv("FERRY_FUZZ_CORPUS")) {
    int number = 0;
    for (const std::string& seed : chosen_target().seeds()) {
      ferry::write_file(corpus + ("/seed" + std::to_string(number++)), ferry::bytes_of(seed));
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const ferry::fuzz::Target& target = chosen_target();
  ferry::fuzz::accepts(target, ferry::text_of({data, size}));
  return 0;
}
