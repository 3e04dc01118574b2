// This host's network interfaces, and the choice of an address among them.
#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"

namespace keel {

struct IpAddress {
  std::string text;  // Numeric.
  int family = AF_INET;
  bool is_loopback = false;

  // `address` must be of the family AF_INET or AF_INET6.
  static IpAddress Of(const sockaddr& address);
};

struct InterfaceAddress {
  std::string interface;
  IpAddress address;
};

// Of the interfaces that are up and have a link. Link-local IPv6 addresses are left out: they mean
// nothing without the name of an interface on the host that uses them.
absl::StatusOr<std::vector<InterfaceAddress>> ListInterfaceAddresses();

// The first address of `interface` in `family`, or else its first of all.
absl::StatusOr<std::string> AddressOfInterface(const std::vector<InterfaceAddress>& addresses,
                                               std::string_view interface, int family);

// The first address in `family` that is not loopback, if only one interface has such an address.
absl::StatusOr<std::string> OnlyOutwardAddress(const std::vector<InterfaceAddress>& addresses,
                                               int family);

}  // namespace keel
