#include "framework/runtime/launch/outside_launcher.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include <absl/strings/match.h>

#include "framework/runtime/launch/slurm_lists.h"
#include "framework/runtime/launch/variable.h"

namespace keel {
namespace {

using MaybeLaunch = std::optional<OutsideLaunch>;

constexpr int64_t kMaxRanks = 1 << 20;
constexpr int64_t kMaxPort = std::numeric_limits<uint16_t>::max();
constexpr int64_t kMaxSlurmId = std::numeric_limits<uint32_t>::max();

// Slurm's own steps (batch, extern, interactive) have the ids above this one, which some of its
// versions print as negative numbers.
constexpr int64_t kLastSrunStep = 0xfffffff0;

bool NamesLoopback(const std::string& host) {
  return host == "localhost" || host == "::1" || absl::StartsWith(host, "127.");
}

// Sets the local rank from `given`, which may be unset, and the count of local ranks from `known`.
// With neither, the rank is taken to be alone on its host.
absl::Status PlaceOnHost(const Variable& given, std::optional<int> known, OutsideLaunch& launch) {
  if (!known && NamesLoopback(launch.host)) known = launch.ranks;
  KEEL_ASSIGN_OR_RETURN(launch.local_rank, given.IntOr(launch.rank % known.value_or(1), 0,
                                                       known.value_or(launch.ranks) - 1));
  launch.local_ranks = known.value_or(launch.local_rank + 1);
  return absl::OkStatus();
}

absl::StatusOr<MaybeLaunch> FromTorchrun() {
  OutsideLaunch launch;
  launch.launcher = "torchrun";
  KEEL_ASSIGN_OR_RETURN(launch.ranks, Variable("WORLD_SIZE").Int(1, kMaxRanks));
  const Variable rank("RANK");
  if (launch.ranks == 1 && !rank.is_set()) return std::nullopt;
  KEEL_ASSIGN_OR_RETURN(launch.rank, rank.Int(0, launch.ranks - 1));
  if (launch.ranks == 1) return std::nullopt;

  KEEL_ASSIGN_OR_RETURN(launch.host, Variable("MASTER_ADDR").Text());
  KEEL_ASSIGN_OR_RETURN(launch.port, Variable("MASTER_PORT").Int(1, kMaxPort));
  KEEL_ASSIGN_OR_RETURN(launch.launcher_hosts_store,
                        Variable("TORCHELASTIC_USE_AGENT_STORE").Flag());
  std::optional<int> local_ranks;
  if (const Variable size("LOCAL_WORLD_SIZE"); size.is_set()) {
    KEEL_ASSIGN_OR_RETURN(local_ranks, size.Int(1, launch.ranks));
  }
  KEEL_RETURN_IF_ERROR(PlaceOnHost(Variable("LOCAL_RANK"), local_ranks, launch));
  return launch;
}

Variable StepId() { return Variable::FirstOf({"SLURM_STEP_ID", "SLURM_STEPID"}); }

Variable NodeList() {
  return Variable::FirstOf({"SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST", "SLURM_NODELIST"});
}

// A batch script and salloc's shell also have a task's variables, but each runs as one process.
absl::StatusOr<bool> IsSrunTask() {
  const Variable step = StepId();
  if (!step.is_set()) return Variable("ENVIRONMENT").value() != "BATCH";
  KEEL_ASSIGN_OR_RETURN(const int64_t id, step.Int(-kMaxSlurmId, kMaxSlurmId));
  return id >= 0 && id <= kLastSrunStep;
}

// Steps that share a node should not share a port. The range is below the ports that Linux hands
// to outgoing connections, which start at 32768.
absl::StatusOr<int64_t> PortOfStep() {
  constexpr int64_t kFirstPort = 20000;
  constexpr int64_t kPorts = 10000;
  constexpr int64_t kPortsPerJob = 101;  // Has no factor in common with kPorts.
  KEEL_ASSIGN_OR_RETURN(
      const int64_t job,
      Variable::FirstOf({"SLURM_JOB_ID", "SLURM_JOBID"}).IntOr(0, 0, kMaxSlurmId));
  KEEL_ASSIGN_OR_RETURN(const int64_t step, StepId().IntOr(0, 0, kLastSrunStep));
  return kFirstPort + (job * kPortsPerJob + step) % kPorts;
}

// The node of `rank` if the nodes are filled in order, which is what srun does by default.
int NodeInOrder(std::vector<int> tasks_per_node, int rank) {
  std::partial_sum(tasks_per_node.begin(), tasks_per_node.end(), tasks_per_node.begin());
  return std::ranges::upper_bound(tasks_per_node, rank) - tasks_per_node.begin();
}

// Returns nullopt if the variables do not give the count.
absl::StatusOr<std::optional<int>> TasksOnThisNode(const OutsideLaunch& launch) {
  const Variable list = Variable::FirstOf({"SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE"});
  if (list.is_set()) {
    const absl::StatusOr<std::vector<int>> tasks = ParseTasksPerNode(list.value(), launch.ranks);
    if (!tasks.ok()) return list.Refuse(tasks.status().message());
    KEEL_ASSIGN_OR_RETURN(const int64_t node,
                          Variable("SLURM_NODEID")
                              .IntOr(NodeInOrder(*tasks, launch.rank), 0, std::ssize(*tasks) - 1));
    return (*tasks)[node];
  }
  if (const Variable each("SLURM_NTASKS_PER_NODE"); each.is_set()) {
    KEEL_ASSIGN_OR_RETURN(const int tasks, each.Int(1, kMaxRanks));
    return std::min(tasks, launch.ranks);
  }
  const Variable nodes = NodeList();
  if (nodes.is_set() && NamesOneNode(nodes.value())) return launch.ranks;
  return std::nullopt;
}

absl::StatusOr<std::string> HostOfStep() {
  if (const Variable given("MASTER_ADDR"); given.is_set()) return given.value();
  const Variable nodes = NodeList();
  KEEL_ASSIGN_OR_RETURN(const std::string list, nodes.Text());
  absl::StatusOr<std::string> first = FirstNode(list);
  if (!first.ok()) return nodes.Refuse(first.status().message());
  return first;
}

absl::StatusOr<MaybeLaunch> FromSlurm() {
  KEEL_ASSIGN_OR_RETURN(const bool is_task, IsSrunTask());
  if (!is_task) return std::nullopt;
  OutsideLaunch launch;
  launch.launcher = "Slurm";
  KEEL_ASSIGN_OR_RETURN(
      launch.ranks, Variable::FirstOf({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}).Int(1, kMaxRanks));
  KEEL_ASSIGN_OR_RETURN(launch.rank, Variable("SLURM_PROCID").Int(0, launch.ranks - 1));
  if (launch.ranks == 1) return std::nullopt;

  KEEL_ASSIGN_OR_RETURN(launch.host, HostOfStep());
  const Variable port("MASTER_PORT");
  KEEL_ASSIGN_OR_RETURN(launch.port, port.is_set() ? port.Int(1, kMaxPort) : PortOfStep());
  KEEL_ASSIGN_OR_RETURN(const std::optional<int> local_ranks, TasksOnThisNode(launch));
  KEEL_RETURN_IF_ERROR(PlaceOnHost(Variable("SLURM_LOCALID"), local_ranks, launch));
  return launch;
}

}  // namespace

absl::StatusOr<std::optional<OutsideLaunch>> FindOutsideLaunch() {
  if (Variable("RANK").is_set()) return FromTorchrun();
  // Batch scripts often export WORLD_SIZE, so alone it is a sign of torchrun only outside Slurm.
  if (Variable("SLURM_PROCID").is_set()) return FromSlurm();
  if (Variable("WORLD_SIZE").is_set() && !Variable("SLURM_JOB_ID").is_set()) return FromTorchrun();
  return std::nullopt;
}

}  // namespace keel
