// The key-value store through which ranks find each other.
#pragma once

#include <string>

#include <torch/csrc/distributed/c10d/Store.hpp>

#include "framework/compute/collectives/backend.h"

namespace keel {

// A connection of its own to the keys under `name`: a file for local ranks, or else the TCP store.
// It throws if the store cannot be reached within the time-out.
c10::intrusive_ptr<c10d::Store> OpenStore(const Rendezvous& rendezvous, const std::string& name);

// Serves the TCP store, on all of this host's addresses, while the result lives.
c10::intrusive_ptr<c10d::Store> HostStore(const Rendezvous& rendezvous);

}  // namespace keel
