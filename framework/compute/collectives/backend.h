// The extension point for communication libraries.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "framework/compute/collectives/group.h"
#include "framework/core/base/files.h"

namespace keel {

// Describes how the ranks of one job find each other.
struct Rendezvous {
  // A folder that is new for each job and private to the user. It is empty if an external launcher,
  // such as torchrun, started the ranks.
  fs::path folder;
  std::chrono::seconds timeout{};

  // Under an external launcher, the ranks meet in c10d's TCP store at this host and port. All of
  // this job's keys in the store start with `key_prefix`.
  std::string store_host;
  uint16_t store_port = 0;
  std::string key_prefix;

  // The address on which this rank listens for the other ranks.
  std::string address = "127.0.0.1";
  // The device that this rank computes on. Small tensors may still be on the CPU.
  c10::Device device = c10::kCPU;
};

// A back end is a library that carries collectives, such as NCCL or Gloo.
class Backend {
 public:
  static constexpr std::string_view kKind = "back end";

  virtual ~Backend() = default;

  // Connects this process as rank `rank` of a group. It returns once all `size` members have called
  // it with the same `group_name`.
  virtual std::shared_ptr<Communicator> Connect(const Rendezvous& rendezvous,
                                                const std::string& group_name, int rank,
                                                int size) const = 0;
};

}  // namespace keel
