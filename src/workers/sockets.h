#pragma once

#include <string>

#include "storage/system/descriptor.h"
#include "workers/cluster.h"

// Which addresses the workers listen on. Addresses are numeric.
namespace boxwright {

struct Listener {
  Descriptor socket;
  std::string address;  // By which this machine reaches it.
  int port = 0;
};

// The primary's socket: on the address that it is known by if that is one of its own, else on all of them.
// With a port of 0 the system chooses. Throws worker-port.
Listener Listen(const Cluster& cluster);

struct Route {
  std::string own_address;
  std::string far_address;
};

// Makes a connection and drops it. Throws std::runtime_error with the reason if it cannot.
Route Knock(const std::string& host, int port);
// The address from which this machine would reach that one. Nothing is sent.
std::string OwnAddressTowards(const std::string& address);
bool IsLoopback(const std::string& address);

}  // namespace boxwright
