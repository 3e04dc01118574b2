// This host's network interfaces, and the choice of an address among them.
#pragma once

#include <sys/socket.h>

#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"

namespace keel {

struct IpAddress {
  std::string text;  // In numeric form, such as "10.0.0.1".
  int family = AF_INET;
  bool is_loopback = false;

  // `address` must be of the family AF_INET or AF_INET6.
  static IpAddress Of(const sockaddr& address);
};

struct InterfaceAddress {
  std::string interface;
  IpAddress address;
};

// Lists the addresses of the interfaces that are up and have a link. Link-local IPv6 addresses are
// left out: another host could not use one without naming one of its own interfaces.
absl::StatusOr<std::vector<InterfaceAddress>> ListInterfaceAddresses();

// Returns the first address of `interface` in `family`, or else its first address in any family.
absl::StatusOr<std::string> AddressOfInterface(const std::vector<InterfaceAddress>& addresses,
                                               std::string_view interface, int family);

// Returns the first address in `family` that is not loopback. It is an error unless exactly one
// interface has such an address.
absl::StatusOr<std::string> OnlyOutwardAddress(const std::vector<InterfaceAddress>& addresses,
                                               int family);

}  // namespace keel
