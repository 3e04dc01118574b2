// The extension point for communication libraries.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "framework/base/files.h"
#include "framework/distributed/group.h"

namespace keel {

// Where the ranks of one job find each other.
struct Rendezvous {
  fs::path folder;  // New for each job, and private to the user.
  std::chrono::seconds timeout{};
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
