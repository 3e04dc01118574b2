#include "framework/runtime/launch/core_shares.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <map>

#include <absl/strings/numbers.h>

#include "framework/core/base/files.h"
#include "framework/core/base/machine.h"
#include "framework/runtime/launch/torchrun_process.h"
#include "framework/runtime/launch/variable.h"

namespace keel {

// Containers on one machine have different host names, but they have the same boot id.
CoreBinding CoreBinding::OfThisProcess() {
  std::array<char, HOST_NAME_MAX + 1> name = {};
  gethostname(name.data(), HOST_NAME_MAX);
  return {.host = ReadFile("/proc/sys/kernel/random/boot_id").value_or(name.data()),
          .cores = CoresInAffinityMask()};
}

std::vector<int> ShareCores(const std::vector<CoreBinding>& ranks) {
  std::map<std::string, std::map<int, int>> ranks_on_core;
  for (const CoreBinding& rank : ranks) {
    std::map<int, int>& of_host = ranks_on_core[rank.host];
    for (const int core : rank.cores) ++of_host[core];
  }
  std::vector<int> shares;
  shares.reserve(ranks.size());
  for (const CoreBinding& rank : ranks) {
    const std::map<int, int>& of_host = ranks_on_core.at(rank.host);
    double share = 1e-9;  // Otherwise a sum of thirds could round to just below a whole number.
    for (const int core : rank.cores) share += 1.0 / of_host.at(core);
    shares.push_back(std::max(static_cast<int>(share), 1));
  }
  return shares;
}

std::optional<int> ThreadsInEnvironment() {
  constexpr const char* kVariable = "OMP_NUM_THREADS";
  int threads = 0;
  if (!absl::SimpleAtoi(Variable(kVariable).value(), &threads) || threads < 1) return std::nullopt;
  const std::optional<TorchrunProcess> torchrun = TorchrunProcess::Find();
  if (threads == 1 && torchrun && !torchrun->StartedWith(kVariable)) return std::nullopt;
  return threads;
}

}  // namespace keel
