#include "gin/socket.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <vector>

#include "gin/result.h"
#include "selection/hca_filter.h"
#include "selection/settings.h"
#include "verbs/library.h"

namespace ainic::gin {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

socklen_t size_of(const SocketAddress& address) {
  return address.any.sa_family == AF_INET ? sizeof address.v4 : sizeof address.v6;
}

bool is_usable(const ifaddrs& interface, const Setting& family) {
  if (!interface.ifa_addr || !(interface.ifa_flags & IFF_RUNNING)) return false;
  if (interface.ifa_addr->sa_family == AF_INET) return family != "AF_INET6";
  if (interface.ifa_addr->sa_family != AF_INET6 || family == "AF_INET") return false;
  // Another node cannot reach a link-local address without knowing its own interface to it.
  return !IN6_IS_ADDR_LINKLOCAL(&reinterpret_cast<const sockaddr_in6*>(interface.ifa_addr)->sin6_addr);
}

}  // namespace

std::string to_string(const SocketAddress& address) {
  char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";
  getnameinfo(&address.any, size_of(address), host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
  return std::string(host) + " port " + port;
}

SocketAddress choose_socket_address() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw verbs::Error("cannot list the network interfaces", errno);
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);

  const auto named = process_setting("NCCL_SOCKET_IFNAME").value_or("");
  const auto family = process_setting("NCCL_SOCKET_FAMILY");
  using Lists = std::vector<std::string>;
  for (const auto& list : named.empty() ? Lists{"ib", "^docker,lo,virbr", "docker", "lo"} : Lists{named}) {
    const HcaFilter filter(list);  // The two variables share one grammar.
    for (const ifaddrs* interface = first; interface; interface = interface->ifa_next) {
      if (!is_usable(*interface, family) || !filter.selects(interface->ifa_name)) continue;
      SocketAddress address{};
      address.any.sa_family = interface->ifa_addr->sa_family;
      std::memcpy(&address, interface->ifa_addr, size_of(address));
      return address;
    }
  }
  throw Failure(Result::invalid_usage, "no running network interface with an address" +
                                           (named.empty() ? "" : " matches NCCL_SOCKET_IFNAME=" + named));
}

Socket::Socket(int fd) : fd_(fd) {
  if (fd < 0) throw verbs::Error("cannot open a socket", errno);
  const auto set = [&](int level, int option, int value) { setsockopt(fd, level, option, &value, sizeof value); };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  // A node that loses power sends nothing, so ask: it is given up after a minute.
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 6);
}

Socket::~Socket() {
  if (fd_ >= 0) close(fd_);
}

Socket Socket::listen(SocketAddress& address) {
  Socket opened(socket(address.any.sa_family, SOCK_STREAM | socket_flags, 0));
  auto size = size_of(address);
  if (bind(opened.fd_, &address.any, size) != 0 || ::listen(opened.fd_, SOMAXCONN) != 0 ||
      getsockname(opened.fd_, &address.any, &size) != 0) {
    const int code = errno;
    throw verbs::Error("cannot listen on " + to_string(address), code);
  }
  return opened;
}

Socket Socket::connect(const SocketAddress& address) {
  Socket opened(socket(address.any.sa_family, SOCK_STREAM | socket_flags, 0));
  if (::connect(opened.fd_, &address.any, size_of(address)) != 0 && errno != EINPROGRESS) {
    const int code = errno;
    throw verbs::Error("cannot connect to " + to_string(address), code);
  }
  return opened;
}

Socket Socket::accept() const {
  const int fd = accept4(fd_, nullptr, nullptr, socket_flags);
  if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED || errno == EINTR)) return {};
  return Socket(fd);
}

}  // namespace ainic::gin
