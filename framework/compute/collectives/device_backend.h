// The base class for a back end that carries device tensors and leaves CPU tensors to Gloo.
#pragma once

#include <memory>
#include <string>

#include "framework/compute/collectives/backend.h"

namespace keel {

// Ranks agree on signals and errors through CPU tensors, so that the agreement never waits for a
// device. A group opens its Gloo connection at its first collective on a CPU tensor. A subclass
// implements ConnectDevices, which opens the connection for device tensors.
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
