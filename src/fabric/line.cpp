#include "fabric/line.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace ainic::fabric {
namespace {

constexpr std::string_view message_mark = "ainic-fabric ";

}  // namespace

int milliseconds_until(Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  return static_cast<int>(std::clamp<long>(left, 0, 60'000));
}

void Line::send(const Json& message) const {
  write_all((out_ ? out_ : in_).get(), fmt::format("\n{}{}\n", message_mark, dump_json(message)), "the connection");
}

void Line::fill(std::size_t limit) {
  char buffer[1 << 14];
  const auto count = ::read(in_.get(), buffer, sizeof buffer);
  if (count < 0) throw os_error("cannot read from the connection");
  if (count == 0) throw Error(ErrorKind::not_found, "the connection was closed");
  unread_.append(buffer, count);
  if (unread_.size() > limit) throw Error("a message is longer than " + human_size(limit));
}

std::optional<Json> Line::take() {
  for (std::size_t end = 0; (end = unread_.find('\n')) != std::string::npos;) {
    const std::string line = unread_.substr(0, end);
    unread_.erase(0, end + 1);
    if (line.starts_with(message_mark)) return parse_json(line.substr(message_mark.size()), "a message");
  }
  return std::nullopt;
}

Json Line::receive(Clock::time_point deadline) {
  while (true) {
    if (auto message = take()) return std::move(*message);
    if (Clock::now() >= deadline) throw Error("no answer came");
    pollfd watched{fd(), POLLIN, 0};
    if (::poll(&watched, 1, milliseconds_until(deadline)) > 0) fill();
  }
}

}  // namespace ainic::fabric
