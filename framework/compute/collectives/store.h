// The key-value store through which ranks find each other.
#pragma once

#include <string>

#include <torch/csrc/distributed/c10d/Store.hpp>

#include "framework/compute/collectives/backend.h"

namespace keel {

// Opens a new connection to the keys under `name`. Ranks that Keel launched use a file in the
// rendezvous folder, and other ranks use the TCP store. This throws if the store cannot be reached
// within the timeout.
c10::intrusive_ptr<c10d::Store> OpenStore(const Rendezvous& rendezvous, const std::string& name);

// Starts the TCP store's server on all of this host's addresses. The server runs until the returned
// object is destroyed.
c10::intrusive_ptr<c10d::Store> HostStore(const Rendezvous& rendezvous);

}  // namespace keel
