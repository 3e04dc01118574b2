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

// Where the ranks of one job find each other.
struct Rendezvous {
  fs::path folder;  // New for each job, and private to the user. Empty under an outside launcher.
  std::chrono::seconds timeout{};

  // Under an outside launcher: c10d's TCP store, and what starts this job's keys in it.
  std::string store_host;
  uint16_t store_port = 0;
  std::string key_prefix;

  std::string address = "127.0.0.1";  // Where this rank listens for the others.
  c10::Device device = c10::kCPU;  // What it computes on. Small tensors may still be on the host.
};

class Backend {
 public:
  static constexpr std::string_view kKind = "back end";

  virtual ~Backend() = default;

  // Returns once all `size` members have called it with the same `group_name`.
  virtual std::shared_ptr<Communicator> Connect(const Rendezvous& rendezvous,
                                                const std::string& group_name, int rank,
                                                int size) const = 0;
};

}  // namespace keel
