// A back end for a device's tensors, with Gloo beside it for the host's.
#pragma once

#include <memory>
#include <string>

#include "framework/compute/collectives/backend.h"

namespace keel {

// Ranks agree on signals and errors through tensors on the host, so that this never waits for a
// device. A group connects for that when it first has such a tensor.
class DeviceBackend : public Backend {
 public:
  std::shared_ptr<Communicator> Connect(const Rendezvous& rendezvous, const std::string& group_name,
                                        int rank, int size) const final;

 private:
  virtual std::shared_ptr<Communicator> ConnectDevices(const Rendezvous& rendezvous,
                                                       const std::string& group_name, int rank,
                                                       int size) const = 0;
};

}  // namespace keel
