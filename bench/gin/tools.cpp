#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <thread>

#include "base/process.h"
#include "bench.h"
#include "verbs/queue_pair.h"

namespace ainic::bench {
namespace {

struct Tool {
  const char* subject;
  Workload workload;
  Strings command;
  std::size_t column;  ///< Of the last row of numbers.
  double scale;
  const char* metric;
};

/// Rank 1 serves and rank 0 calls it. Returns what the caller printed.
ProcessResult run_between(const World& world, Strings command) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  host = world.all_gather(host)[1];
  const Invocation common{.time_limit = std::chrono::seconds(60)};
  const auto run = [&] {
    auto invocation = common;
    invocation.arguments = command;
    // Without the launcher's variables, which would make an MPI build of the tool join this job.
    for (const auto& [name, value] : current_environment()) {
      if (!name.starts_with("OMPI_") && !name.starts_with("PMI") && !name.starts_with("SLURM_")) continue;
      invocation.arguments.insert(invocation.arguments.begin(), {"-u", name});
    }
    invocation.arguments.insert(invocation.arguments.begin(), "env");
    return run_process(invocation);
  };
  if (world.rank == 1) return run();

  command.emplace_back(host.data());
  ProcessResult result;
  for (int attempt = 0; attempt < 20; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(700));
    result = run();
    if (result.status == 0 || !contains(to_lower(result.out + result.err), "connect")) break;
  }
  return result;
}

std::optional<double> figure_in(std::string_view output, std::size_t column) {
  std::optional<double> figure;
  for (const auto line : lines(output)) {
    const auto words = split(line);
    if (words.size() > column && parse_integer<long>(words[0])) figure = std::stod(std::string(words[column]));
  }
  return figure;
}

}  // namespace

void measure_tools(const Communicator& communicator, const LinkOptions& options, double rate, double large_rate) {
  const auto& world = communicator.world;
  const std::string device = communicator.properties.name, port = std::to_string(communicator.properties.port);
  const verbs::Context context(verbs::find_device(device));
  const auto gid =
      verbs::choose_port(context, communicator.properties.port, verbs::GidPreference::from(process_setting)).gid;
  const auto traffic_class = std::to_string(verbs::QueuePairOptions::from(process_setting).traffic_class);

  const auto count = [&](double per_second) {
    return std::to_string(std::max(8L, std::lround(per_second * options.seconds / 32)) * 32);
  };
  const auto perftest = [&](const char* program, std::size_t bytes, Strings more) {
    more.insert(more.begin(), {program, "-d", device, "-i", port, "-x", std::to_string(gid.gid_index), "-F",
                               "--tclass=" + traffic_class, "-s", std::to_string(bytes)});
    return more;
  };
  const auto in_lists = [&](std::size_t bytes, double per_second) {
    return perftest("ib_write_bw", bytes,
                    {"-N", "-t", "256", "-l", "32", "-Q", "32", "-I", "32", "-n", count(per_second)});
  };
  const auto ucx = [&](std::size_t bytes, const char* layout, double per_second) {
    return Strings{
        "ucx_perftest",        "-t", "put_bw",          "-x", "rc_verbs", "-d", device + ":" + port, "-D", layout, "-s",
        std::to_string(bytes), "-n", count(per_second), "-w", "32",       "-f"};
  };
  const Tool tools[]{
      {"perftest", {"put", small_bytes, Loop::batch}, in_lists(small_bytes, rate), 4, 1e6, "ops/s"},
      {"perftest", {"put", large_bytes, Loop::batch}, in_lists(large_bytes, large_rate), 4, 1e6, "ops/s"},
      {"perftest",
       {"put", small_bytes, Loop::single},
       perftest("ib_write_lat", small_bytes, {"-I", "32", "-n", "1000"}),
       4,
       1,
       "us"},
      {"ucx", {"put", small_bytes, Loop::single}, ucx(small_bytes, "short", rate), 7, 1, "ops/s"},
      {"ucx", {"put", large_bytes, Loop::single}, ucx(large_bytes, "zcopy", large_rate), 7, 1, "ops/s"},
  };
  for (const auto& tool : tools) {
    const auto result = run_between(world, tool.command);
    if (world.rank != 0) continue;
    if (const auto figure = figure_in(result.out, tool.column); result.status == 0 && figure > 0) {
      print_row(options.bed, tool.subject, tool.workload, *figure * tool.scale, tool.metric);
    } else {
      fmt::print(stderr, "no figure from {}:\n{}{}", shell_command(tool.command), result.out, result.err);
    }
  }
}

}  // namespace ainic::bench
