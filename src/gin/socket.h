#pragma once

#include <netinet/in.h>

#include <string>
#include <utility>

namespace ainic::gin {

union SocketAddress {
  sockaddr_in6 v6;  ///< First, so that `{}` clears every byte.
  sockaddr_in v4;
  sockaddr any;
};

std::string to_string(const SocketAddress& address);

/// An address of the interface that RCCL would take for its own set-up, by NCCL_SOCKET_IFNAME and NCCL_SOCKET_FAMILY.
SocketAddress choose_socket_address();

/// A TCP socket that never blocks.
class Socket {
public:
  Socket() = default;
  Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Socket& operator=(Socket other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket();

  /// Sets the address's port to the one that it was given.
  static Socket listen(SocketAddress& address);
  /// Only starts to: a failure shows when the socket is used.
  static Socket connect(const SocketAddress& address);
  /// Not open when nobody is waiting.
  Socket accept() const;

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

private:
  explicit Socket(int fd);

  int fd_ = -1;
};

}  // namespace ainic::gin
