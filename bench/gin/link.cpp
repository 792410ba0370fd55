#include <chrono>
#include <cstring>
#include <list>
#include <thread>

#include "bench.h"
#include "regress/measurements.h"

namespace ainic::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Rank 0 keeps its queue to rank 1 full for the time given, and returns operations a second.
double measure_rate(const Contender& contender, const Workload& workload, const LinkOptions& options) {
  const auto& world = contender.communicator.world;
  world.barrier();
  if (world.rank != 0) {
    std::this_thread::sleep_for(Seconds(options.seconds));  // MPI would spin, on a processor that a software NIC needs.
    return 0;
  }
  Proxy proxy(contender.communicator, contender.set, workload.loop);
  auto& lane = proxy.lane(0, 1, contender.operations(workload));
  lane.produced = ~std::size_t{0};
  thread_counts() = {};
  const auto start = Clock::now();
  while (Clock::now() - start < Seconds(options.seconds)) {
    for (int pass = 0; pass < 16; ++pass) proxy.pass();
  }
  lane.produced = lane.issued;
  while (!proxy.pass()) {
  }
  const double rate = lane.issued / Seconds(Clock::now() - start).count();
  print_row(options.bed, contender.subject, workload, rate, "ops/s");
  print_counts(options.bed, contender.subject, workload, lane.issued);
  return rate;
}

/// As ib_write_lat does: half the median round trip of a put that the peer sees in its memory and answers.
void measure_latency(const Contender& contender, const LinkOptions& options) {
  const auto& world = contender.communicator.world;
  const Workload workload{"put", small_bytes, Loop::single};
  Proxy proxy(contender.communicator, contender.set, workload.loop);
  auto& lane = proxy.lane(0, 1 - world.rank, {contender.operations(workload)[0]});
  std::ranges::fill(contender.target.bytes, 0);
  world.barrier();
  std::vector<double> halves;
  for (std::uint64_t turn = 1; turn <= 1000; ++turn) {
    const auto await_peer = [&] {
      while (contender.target.word(0) != turn) {
      }
    };
    const auto start = Clock::now();
    if (world.rank == 1) await_peer();
    std::memcpy(contender.source.bytes.data(), &turn, sizeof turn);
    ++lane.produced;
    while (!proxy.pass()) {
    }
    if (world.rank == 0) await_peer();
    halves.push_back(Seconds(Clock::now() - start).count() / 2 * 1e6);
  }
  if (world.rank == 0) print_row(options.bed, contender.subject, workload, median_of(halves), "us");
  std::ranges::fill(contender.source.bytes, 0);
}

}  // namespace

void measure_link(const World& world, const LinkOptions& options) {
  if (world.size != 2) throw std::runtime_error("this needs two ranks");
  if (world.rank == 0) print_header();
  std::list<Contender> contenders;
  for (const char* subject : subjects) contenders.emplace_back(subject, world);

  for (int round = 0; round < options.rounds; ++round) {
    double rate = 0, large_rate = 0;
    for (const auto& workload : workloads(!options.delayed)) {
      if (options.delayed && workload.operation == std::string_view("put")) continue;
      for (const auto& contender : contenders) {
        (workload.bytes == large_bytes ? large_rate : rate) = measure_rate(contender, workload, options);
      }
    }
    world.barrier();
    if (options.delayed) continue;
    for (const auto& contender : contenders) measure_latency(contender, options);
    measure_tools(contenders.front().communicator, options, world.all_gather(rate)[0], world.all_gather(large_rate)[0]);
  }
}

}  // namespace ainic::bench
