#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

#include "base/source.h"

namespace ainic {

/// A one-line bar on standard error. It shows only on a terminal, and only once the work has taken a moment.
class Progress {
public:
  Progress(std::string label, std::uint64_t total_bytes);
  ~Progress();

  /// From any thread.
  void advance(std::uint64_t bytes);

  /// Passes `input` on and counts its bytes. This must outlive the result.
  SourcePtr watch(SourcePtr input);

private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  std::uint64_t total_;
  std::atomic<std::uint64_t> done_ = 0;
  bool on_terminal_, drawn_ = false;
  Clock::time_point start_ = Clock::now(), last_drawn_ = start_;
  std::mutex drawing_;
};

/// One line on standard error, for what the user should know while waiting.
void tell(std::string_view message);

}  // namespace ainic
