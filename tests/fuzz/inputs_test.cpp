#include "fuzz/targets.h"
#include "support/random.h"
#include "support/sandbox.h"

namespace ainic::test {
namespace {

using FuzzInputs = Sandbox;

TEST_F(FuzzInputs, SeedsAndEveryInputThatOnceFoundAFaultAreHandledWholeAndDamaged) {
  sh(shell_command({source_path("tests/fuzz/make-seeds"), "seeds"}));
  Random random(11);
  for (const auto& [name, target] : fuzz_targets()) {
    int inputs = 0;
    for (const auto& file : fs::directory_iterator(path("seeds") / name)) {
      const auto bytes = read_file(file);
      EXPECT_NO_THROW(target(bytes)) << file;
      for (int round = 0; round < 20 && !bytes.empty(); ++round) EXPECT_NO_THROW(target(random.damaged(bytes))) << file;
      ++inputs;
    }
    EXPECT_GT(inputs, 0) << name;
  }
}

}  // namespace
}  // namespace ainic::test
