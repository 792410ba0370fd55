#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/file.h"
#include "base/json_fwd.h"

namespace ainic::fabric {

using Clock = std::chrono::steady_clock;

/// For poll(): the time that is left, which is never negative.
int milliseconds_until(Clock::time_point deadline);

/// JSON messages over a stream, one a line. Other lines, such as a container engine may print, are passed over.
class Line {
public:
  /// With no `out`, `in` goes both ways.
  explicit Line(Fd in = Fd(), Fd out = Fd()) : in_(std::move(in)), out_(std::move(out)) {}

  int fd() const { return in_.get(); }
  explicit operator bool() const { return static_cast<bool>(in_); }

  void send(const Json& message) const;

  /// Reads once, and so waits unless poll() has found bytes. Throws at the end of the stream, and when more than
  /// `limit` bytes are not yet taken.
  void fill(std::size_t limit = 1 << 20);
  /// The next message, if all of it has been read.
  std::optional<Json> take();

  /// Both, until there is a message. Throws at the deadline.
  Json receive(Clock::time_point deadline = Clock::time_point::max());

private:
  Fd in_, out_;
  std::string unread_;
};

}  // namespace ainic::fabric
