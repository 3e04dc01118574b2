// Decides how many threads each rank gets. A launcher may bind each rank to cores of its own, bind
// several ranks to one socket, or bind nothing, so the ranks' affinity masks are compared.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace keel {

// Where one rank may run.
struct CoreBinding {
  static CoreBinding OfThisProcess();

  std::string host;  // This is equal for ranks whose core numbers mean the same cores.
  std::vector<int> cores;
};

// Returns each rank's share of its cores, rounded down but at least 1. A core is divided equally
// among the ranks that may run on it.
std::vector<int> ShareCores(const std::vector<CoreBinding>& ranks);

// Returns the number in OMP_NUM_THREADS, unless it is only the 1 that torchrun sets by default.
std::optional<int> ThreadsInEnvironment();

}  // namespace keel
