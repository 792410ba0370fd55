// usage: gin_suite [GOOGLETEST-OPTION...] [--threads N]
// The plugin's tests, as one rank of an MPI job or, with --threads, as N ranks in this process.

#include "suite.h"

#include <cstdlib>
#include <cstring>
#include <random>

namespace ainic::simulator {
namespace {

int thread_ranks = 0;
const World* mpi_world = nullptr;

}  // namespace

void on_ranks(const std::function<void(const World&)>& body) {
  if (mpi_world) return body(*mpi_world);
  on_threads(thread_ranks, body);
}

void on_communicator(int version, const std::function<void(Communicator&)>& body) {
  on_ranks([&](const World& world) {
    SCOPED_TRACE("rank " + std::to_string(world.rank) + ", table v" + std::to_string(version));
    const Plugin plugin(version);
    Communicator communicator(plugin, world);
    take_log();
    body(communicator);
    world.barrier();
  });
}

bool on_stand_in() {
  const char* target = std::getenv("AINIC_SPY_TARGET");
  return target && std::strstr(target, "verbs-strict");
}

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* old = std::getenv(name)) old_ = old;
  value ? setenv(name, value, 1) : unsetenv(name);
}

ScopedVariable::~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

std::vector<char> pattern(std::size_t size, unsigned seed) {
  // A prime period, so that a copy to the wrong place shows; and no zero, which is what untouched memory holds.
  std::vector<char> bytes(size);
  std::minstd_rand random(seed + 1);
  const auto period = std::min<std::size_t>(size, 4099);
  for (std::size_t i = 0; i < period; ++i) bytes[i] = static_cast<char>(random() % 255 + 1);
  for (auto at = period; at < size; at += period) std::memcpy(&bytes[at], bytes.data(), std::min(period, size - at));
  return bytes;
}

}  // namespace ainic::simulator

int main(int argc, char** argv) {
  using namespace ainic::simulator;
  // An exception ends the rank and so the job: the other ranks cannot go on without it.
  GTEST_FLAG_SET(catch_exceptions, false);
  testing::InitGoogleMock(&argc, argv);
  install_spy();
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "--victim") be_victim();

  std::optional<MpiWorld> world;
  if (mode == "--threads" && argc == 3) thread_ranks = std::atoi(argv[2]);
  if (argc == 1) mpi_world = &world.emplace();
  if ((world ? world->size : thread_ranks) < 2) {
    std::fputs("gin_suite needs two ranks or more: start it with mpirun or srun, or give --threads N\n", stderr);
    return 2;
  }
  const int status = RUN_ALL_TESTS();
  return testing::UnitTest::GetInstance()->test_to_run_count() == 0 ? 2 : status;
}
