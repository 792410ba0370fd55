#include "log/stored_log.h"

#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <mutex>

#include "base/error.h"

namespace ainic {
namespace {

class LimitedSource : public Source {
public:
  LimitedSource(SourcePtr input, std::uint64_t size) : input_(std::move(input)), left_(size) {}

  std::string_view next() override {
    const auto bytes = left_ == 0 ? std::string_view() : input_->next().substr(0, left_);
    left_ -= bytes.size();
    return bytes;
  }

private:
  SourcePtr input_;
  std::uint64_t left_;
};

/// Copying a cached file costs more than searching it, so it is mapped instead, a window at a time.
/// A thread reads one at a time.
class MappedSource : public Source {
public:
  static constexpr std::size_t window_size = 4 << 20;

  MappedSource(Fd fd, std::string name, std::uint64_t size) : fd_(std::move(fd)), name_(std::move(name)), size_(size) {
    static std::once_flag once;
    std::call_once(once, [] {
      struct sigaction action {};
      action.sa_sigaction = on_lost_page;
      action.sa_flags = SA_SIGINFO;
      ::sigaction(SIGBUS, &action, nullptr);
    });
    current = this;
  }

  ~MappedSource() override {
    unmap();
    current = nullptr;
  }

  std::string_view next() override {
    if (rest_.empty() && lost_ == 0 && offset_ < size_) {
      unmap();
      length_ = std::min<std::uint64_t>(window_size, size_ - offset_);
      void* window = ::mmap(nullptr, length_, PROT_READ, MAP_SHARED, fd_.get(), offset_);
      if (window == MAP_FAILED) throw os_error("cannot read " + name_);
      window_ = static_cast<char*>(window);
      rest_ = {window_, length_};
      offset_ += length_;
    }
    if (lost_ != 0) throw Error(name_ + " was truncated, or failed, while it was read");
    // The first piece is copied by whoever looks at the format.
    const auto piece = rest_.substr(0, std::exchange(piece_size_, 256 << 10));
    rest_.remove_prefix(piece.size());
    return piece;
  }

private:
  /// Puts zeros where the file was, so that the reader gets as far as its next call.
  static void on_lost_page(int number, siginfo_t* fault, void* /*context*/) {
    const char* address = static_cast<char*>(fault->si_addr);
    if (current == nullptr || address < current->window_ || address >= current->window_ + current->length_ ||
        ::mmap(current->window_, current->length_, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED) {
      std::signal(number, SIG_DFL);
      std::raise(number);
      return;
    }
    current->lost_ = 1;
  }

  void unmap() {
    if (window_ != nullptr) ::munmap(std::exchange(window_, nullptr), length_);
  }

  static inline thread_local MappedSource* current = nullptr;

  Fd fd_;
  std::string name_;
  std::uint64_t size_, offset_ = 0;
  char* window_ = nullptr;
  std::size_t length_ = 0, piece_size_ = 16 << 10;
  std::string_view rest_;
  volatile std::sig_atomic_t lost_ = 0;
};

/// On Lustre, NFS and their kin, page faults are far slower than reads.
bool is_on_local_disk(const Fd& fd) {
  struct statfs system {};
  return ::fstatfs(fd.get(), &system) == 0 && (system.f_type == EXT4_SUPER_MAGIC || system.f_type == XFS_SUPER_MAGIC ||
                                               system.f_type == OVERLAYFS_SUPER_MAGIC);
}

}  // namespace

SourcePtr stored_log(Fd fd, const std::string& name) {
  struct stat status {};
  if (::fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    return fd_source(std::move(fd), name);
  }
  const std::uint64_t size = status.st_size;
  if (size >= MappedSource::window_size && is_on_local_disk(fd) && ::lseek(fd.get(), 0, SEEK_CUR) == 0) {
    return std::make_unique<MappedSource>(std::move(fd), name, size);
  }
  return std::make_unique<LimitedSource>(fd_source(std::move(fd), name), size);
}

}  // namespace ainic
