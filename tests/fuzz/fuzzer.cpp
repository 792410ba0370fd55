#include <cstdint>

#include "base/text.h"
#include "fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = ainic::test::fuzz_targets().at(ainic::environment_variable("FUZZ_TARGET").value());
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
