#include "workers/sockets.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

namespace boxwright {
namespace {

constexpr timeval kToConnect = {.tv_sec = 5};

struct Address {
  sockaddr_storage storage{};
  socklen_t length = sizeof(storage);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  std::pair<std::string, int> HostAndPort() {
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "0";
    getnameinfo(get(), length, host, sizeof(host), port, sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
    return {host, std::stoi(port)};
  }
  std::string Host() { return HostAndPort().first; }
};

// IPv4 comes first, so that all the workers settle on one family.
std::vector<Address> Resolve(const std::string& host, int port) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &list) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  std::vector<Address> addresses;
  for (; list != nullptr; list = list->ai_next) {
    addresses.push_back({.length = list->ai_addrlen});
    std::memcpy(addresses.back().get(), list->ai_addr, list->ai_addrlen);
  }
  std::ranges::stable_sort(addresses, {}, [](const Address& one) { return one.storage.ss_family; });
  return addresses;
}

Descriptor SocketFor(const Address& address, int type) {
  return Descriptor(socket(address.storage.ss_family, type | SOCK_CLOEXEC, 0));
}

Address OwnAddressOf(const Descriptor& socket) {
  Address address;
  getsockname(socket.get(), address.get(), &address.length);
  return address;
}

// Many systems give their own name as 127.0.1.1, which other machines know by another address.
bool ServesAll(const Cluster& cluster, Address address) {
  return !IsLoopback(address.Host()) || cluster.size_here == cluster.size ||
         IsLoopback(cluster.primary_host) || cluster.primary_host == "localhost";
}

}  // namespace

Listener Listen(const Cluster& cluster) {
  std::vector<Address> addresses = Resolve(cluster.primary_host, cluster.port);
  std::erase_if(addresses, [&](const Address& one) { return !ServesAll(cluster, one); });
  // The name may not resolve yet, or may stand for a proxy's address.
  if (addresses.empty() ? cluster.size_here < cluster.size : !IsLoopback(addresses.front().Host())) {
    for (const char* any : {"::", "0.0.0.0"}) addresses.push_back(Resolve(any, cluster.port).at(0));
  }
  std::string reason = "the name does not resolve";
  for (Address& address : addresses) {
    Descriptor socket = SocketFor(address, SOCK_STREAM);
    const int yes = 1;
    const int no = 0;
    setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof(no));
    if (bind(socket.get(), address.get(), address.length) == 0 && listen(socket.get(), SOMAXCONN) == 0) {
      const auto [host, port] = OwnAddressOf(socket).HostAndPort();
      return {std::move(socket), host == "::" || host == "0.0.0.0" ? "127.0.0.1" : host, port};
    }
    const int fault = errno;
    reason = std::strerror(fault);
    if (fault == EADDRINUSE) break;
  }
  throw Error(
      "worker-port", cluster.source,
      fmt::format("{} cannot listen on port {}: {}", cluster.NameOf(0), cluster.port, reason),
      "See that only one process is the primary and that the last job has ended, or name another port.");
}

Route Knock(const std::string& host, int port) {
  std::string reason = "the name does not resolve";
  for (Address& address : Resolve(host, port)) {
    const Descriptor socket = SocketFor(address, SOCK_STREAM);
    setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &kToConnect, sizeof(kToConnect));
    if (connect(socket.get(), address.get(), address.length) == 0)
      return {OwnAddressOf(socket).Host(), address.Host()};
    reason = errno == EINPROGRESS ? "there is no answer" : std::strerror(errno);
  }
  throw std::runtime_error(reason);
}

std::string OwnAddressTowards(const std::string& address) {
  constexpr int kAnyPort = 9;
  Address far = Resolve(address, kAnyPort).at(0);
  const Descriptor socket = SocketFor(far, SOCK_DGRAM);
  if (connect(socket.get(), far.get(), far.length) != 0)
    throw std::runtime_error(fmt::format("there is no route to {}", address));
  return OwnAddressOf(socket).Host();
}

bool IsLoopback(const std::string& address) { return address.starts_with("127.") || address == "::1"; }

}  // namespace boxwright
