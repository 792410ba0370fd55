#include "fabric/tcp.h"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <map>
#include <memory>

#include "base/error.h"
#include "host/read.h"

namespace ainic::fabric {
namespace {

constexpr timeval connect_limit{.tv_sec = 3};

template <typename Value>
void set_option(const Fd& socket, int level, int name, Value value) {
  ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

/// A node that loses power sends no end of file, so silence is probed: it is noticed in a minute.
Fd tuned(Fd socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 6);
  return socket;
}

template <typename Address>
Fd listening(int family, const Address& address) {
  Fd socket(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket) return socket;
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (family == AF_INET6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  const bool listens = ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
                       ::listen(socket.get(), SOMAXCONN) == 0;
  return listens ? std::move(socket) : Fd();
}

/// Empty for one that other machines cannot use as it stands.
std::string routable_address(const ifaddrs& entry) {
  if (entry.ifa_addr == nullptr || (entry.ifa_flags & (IFF_RUNNING | IFF_LOOPBACK)) != IFF_RUNNING) return {};
  char text[NI_MAXHOST];
  const bool has_text =
      ::getnameinfo(entry.ifa_addr, sizeof(sockaddr_in6), text, sizeof text, nullptr, 0, NI_NUMERICHOST) == 0;
  return has_text && !contains(text, "%") ? text : "";
}

}  // namespace

Fd listen_on(int port) {
  const auto number = htons(static_cast<std::uint16_t>(port));
  Fd socket = listening(AF_INET6, sockaddr_in6{.sin6_family = AF_INET6, .sin6_port = number});
  if (!socket) socket = listening(AF_INET, sockaddr_in{.sin_family = AF_INET, .sin_port = number});
  if (!socket) throw os_error(fmt::format("cannot listen on port {}", port));
  return socket;
}

int port_of(const Fd& listener) {
  sockaddr_in6 address{};  // An IPv4 address has its port in the same place.
  socklen_t size = sizeof address;
  ::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

Fd accept_from(const Fd& listener) { return tuned(Fd(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC))); }

Fd connect_to(const std::string& host, int port) {
  const addrinfo wish{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wish, &first)) {
    throw Error(fmt::format("cannot find {}: {}", host, ::gai_strerror(code)));
  }
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner(first, ::freeaddrinfo);
  int code = 0;
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
    Fd socket(::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    set_option(socket, SOL_SOCKET, SO_SNDTIMEO, connect_limit);
    if (::connect(socket.get(), address->ai_addr, address->ai_addrlen) == 0) return tuned(std::move(socket));
    code = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  errno = code;
  throw os_error(fmt::format("cannot connect to port {} of {}", port, host));
}

Strings own_addresses() {
  const HostFacts host = read_this_host(HostDepth::quick);
  const auto rank_of = [&](const std::string& name) {
    if (std::ranges::count(host.devices, name, &HostDevice::netdev) > 0) return 3;
    const auto interface = std::ranges::find(host.interfaces, name, &HostInterface::name);
    return interface != host.interfaces.end() && interface->default_route ? 0 : 2;
  };
  std::multimap<int, std::string> ranked{{1, host.name}};
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw os_error("cannot list this machine's addresses");
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (auto address = routable_address(*entry); !address.empty()) ranked.emplace(rank_of(entry->ifa_name), address);
  }
  ::freeifaddrs(first);
  Strings addresses;
  for (const auto& [rank, address] : ranked) addresses.push_back(address);
  return addresses;
}

}  // namespace ainic::fabric
