#include "base/borrowed_source.h"

namespace ainic {
namespace {

class BorrowedSource : public Source {
public:
  using Watcher = std::function<void(std::string_view)>;

  BorrowedSource(Source& input, Watcher watcher) : input_(input), watcher_(std::move(watcher)) {}

  std::string_view next() override {
    const auto bytes = input_.next();
    if (watcher_) watcher_(bytes);
    return bytes;
  }
  std::uint64_t skip(std::uint64_t count) override { return watcher_ ? 0 : input_.skip(count); }

private:
  Source& input_;
  Watcher watcher_;
};

}  // namespace

SourcePtr borrowed(Source& input) { return borrowed(input, nullptr); }

SourcePtr borrowed(Source& input, std::function<void(std::string_view)> watcher) {
  return std::make_unique<BorrowedSource>(input, std::move(watcher));
}

}  // namespace ainic
