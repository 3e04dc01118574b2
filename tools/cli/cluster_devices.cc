#include "tools/cli/cluster_devices.h"

#include <algorithm>
#include <limits>
#include <map>

#include <nlohmann/json.hpp>

#include "framework/runtime/job/layout_checks.h"
#include "framework/runtime/launch/diagnosis.h"

namespace keel {
namespace {

// Takes each rank's [GPU identity, memory] as JSON. Returns, as JSON, the smallest memory per rank
// and one set of ranks that share a GPU, if there is any.
std::string CompareDevices(const std::vector<std::string>& of_ranks) {
  std::map<std::pair<std::string, double>, std::vector<int>> ranks_of_device;
  for (int rank = 0; rank < std::ssize(of_ranks); ++rank) {
    const Json device = Json::parse(of_ranks[rank]);
    if (!device.is_null()) ranks_of_device[{device[0], device[1]}].push_back(rank);
  }
  double least = std::numeric_limits<double>::max();
  std::vector<int> sharing;
  for (const auto& [device, ranks] : ranks_of_device) {
    least = std::min(least, device.second / static_cast<double>(ranks.size()));
    if (ranks.size() > 1 && sharing.empty()) sharing = ranks;
  }
  return Json{{"least_bytes", least}, {"sharing", sharing}}.dump();
}

}  // namespace

absl::Status AgreeOnDevices(const Settings& settings, const OutsideLaunch& launch,
                            const Handshake& handshake, Config& config) {
  const Device& kind = *settings.engine.device_kind;
  Json own;
  if (!kind.is_host())
    own = Json::array({kind.Identify(launch.local_rank % kind.Count()), kind.MemoryBytes()});
  const Json found = Json::parse(handshake.DecideOnFirst("devices", own.dump(), CompareDevices));
  if (kind.is_host()) return absl::OkStatus();

  if (const std::vector<int> sharing = found["sharing"];
      !sharing.empty() && NeedsDevicePerRank(settings)) {
    return InputError(launch.launcher,
                      " started more ranks on a host than it has GPUs: ", NameRanks(sharing),
                      " would share one. Start one rank for each GPU; with ",
                      "parallel.backend=gloo, ranks can share one, slowly");
  }
  if (settings.run.memory_bytes > 0) return absl::OkStatus();
  return config.Override("run.memory_gib=" +
                         ExactNumber(found["least_bytes"].get<double>() / 0x1p30));
}

}  // namespace keel
