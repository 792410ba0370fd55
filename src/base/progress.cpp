#include "base/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/text.h"

namespace ainic {
namespace {

constexpr const char* clear_line = "\r\x1B[K";

class WatchedSource : public Source {
public:
  WatchedSource(SourcePtr input, Progress& progress) : input_(std::move(input)), progress_(progress) {}

  std::string_view next() override {
    const auto bytes = input_->next();
    progress_.advance(bytes.size());
    return bytes;
  }

  std::uint64_t skip(std::uint64_t count) override {
    const auto skipped = input_->skip(count);
    progress_.advance(skipped);
    return skipped;
  }

private:
  SourcePtr input_;
  Progress& progress_;
};

bool errors_go_to_terminal() { return ::isatty(STDERR_FILENO) == 1 && environment_variable("TERM") != "dumb"; }

}  // namespace

Progress::Progress(std::string label, std::uint64_t total_bytes)
    : label_(std::move(label)),
      total_(std::max<std::uint64_t>(total_bytes, 1)),
      on_terminal_(errors_go_to_terminal()) {}

Progress::~Progress() {
  if (drawn_) std::fputs(clear_line, stderr);
}

void Progress::advance(std::uint64_t bytes) {
  if (!on_terminal_) return;
  const std::uint64_t done = done_ += bytes, total = std::max(done, total_);  // The total may be a guess.
  const std::unique_lock lock(drawing_, std::try_to_lock);
  const auto now = Clock::now();
  if (!lock || now - last_drawn_ < std::chrono::milliseconds(200)) return;
  last_drawn_ = now;
  drawn_ = true;
  constexpr std::uint64_t width = 20;
  const auto rate = static_cast<double>(done) / std::chrono::duration<double>(now - start_).count();
  fmt::print(stderr, "{}{} [{:<{}}] {} of {}, {}/s", clear_line, label_, std::string(done * width / total, '#'), width,
             human_size(done), human_size(total), human_size(static_cast<std::uint64_t>(rate)));
}

SourcePtr Progress::watch(SourcePtr input) { return std::make_unique<WatchedSource>(std::move(input), *this); }

void tell(std::string_view message) {
  const auto line = fmt::format("{}ainic: {}\n", errors_go_to_terminal() ? clear_line : "", printable(message));
  std::fputs(line.c_str(), stderr);
}

}  // namespace ainic
