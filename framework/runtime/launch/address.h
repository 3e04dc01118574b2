// Chooses the address on which a rank of a multi-host job listens.
#pragma once

#include <string>

#include "framework/core/base/status.h"
#include "framework/runtime/launch/outside_launcher.h"

namespace keel {

// Returns the numeric address at which the other ranks can reach this one. If GLOO_SOCKET_IFNAME is
// set, that is the address of its first interface. Otherwise it is 127.0.0.1 if all ranks are on
// this host, or else the local end of the route to the store's host. So that all ranks use one
// family, the address is IPv4 unless the store's host has only IPv6. The only network traffic is
// the lookup of that host's name.
absl::StatusOr<std::string> OwnAddress(const OutsideLaunch& launch);

}  // namespace keel
