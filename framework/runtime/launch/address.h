// Where a rank of a job on several hosts listens.
#pragma once

#include <string>

#include "framework/core/base/status.h"
#include "framework/runtime/launch/outside_launcher.h"

namespace keel {

// The numeric address at which the other ranks can reach this one: that of the first interface in
// GLOO_SOCKET_IFNAME; else 127.0.0.1 if all ranks are on this host; else that of the route to the
// store's host. So that all ranks use one family, it is IPv4 unless that host has only IPv6.
// Sends nothing, except to look up the host's name.
absl::StatusOr<std::string> OwnAddress(const OutsideLaunch& launch);

}  // namespace keel
