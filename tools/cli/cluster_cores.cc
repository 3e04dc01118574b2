#include "tools/cli/cluster_cores.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "framework/core/base/cgroup.h"
#include "framework/core/base/json.h"
#include "framework/runtime/launch/core_shares.h"

namespace keel {
namespace {

// Takes each rank's binding as JSON, and returns the list of their shares as JSON.
std::string CompareBindings(const std::vector<std::string>& of_ranks) {
  std::vector<CoreBinding> bindings;
  bindings.reserve(of_ranks.size());
  for (const std::string& text : of_ranks) {
    const Json binding = Json::parse(text);
    bindings.push_back({.host = binding.at("host").get<std::string>(),
                        .cores = binding.at("cores").get<std::vector<int>>()});
  }
  return Json(ShareCores(bindings)).dump();
}

}  // namespace

int AgreeOnCores(const OutsideLaunch& launch, const Handshake& handshake) {
  const CoreBinding binding = CoreBinding::OfThisProcess();
  const Json own = {{"host", binding.host}, {"cores", binding.cores}};
  const Json shares = Json::parse(handshake.DecideOnFirst("cores", own.dump(), CompareBindings));
  // A CPU quota belongs to a container or a job, and so covers all of the launcher's local ranks.
  const int64_t quota = ReadCgroupLimits().cores / launch.local_ranks;
  return static_cast<int>(std::clamp<int64_t>(quota, 1, shares.at(launch.rank).get<int>()));
}

}  // namespace keel
