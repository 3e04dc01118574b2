#include "tests/support/ranks.h"

#include <thread>

#include "tests/support/host/testing.h"

namespace keel {
namespace {

// Of the ranks' errors, gives one that is no mere effect of another, if there is one.
absl::Status OnThreads(int ranks, const std::function<absl::Status(int, const fs::path&)>& body) {
  const TestFolder folder;
  std::vector<absl::Status> outcomes(ranks);
  {
    std::vector<std::jthread> threads;
    threads.reserve(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      threads.emplace_back(
          [&, rank] { outcomes[rank] = Guarded([&] { return body(rank, folder.path()); }); });
    }
  }
  std::ranges::stable_sort(outcomes, {}, [](const absl::Status& status) {
    return std::pair(status.ok(), IsKnockOn(status));
  });
  return outcomes.front();
}

}  // namespace

absl::Status LaunchThreads(Task task, const Job& job) {
  KEEL_ASSIGN_OR_RETURN(const Config config, Config::Parse(job.resolved_config, "job.toml"));
  return OnThreads(job.settings.parallel.layout.ranks(),
                   [&](int rank, const fs::path& folder) -> absl::Status {
                     KEEL_ASSIGN_OR_RETURN(Job own, Job::Load(config, PurposeOf(task)));
                     return Rank(rank, folder).Run(task, own);
                   });
}

void OnRanks(const Axes& size, const std::function<void(const ParallelState&)>& body) {
  Config defaults;
  OnRanks({.layout = {size},
           .mesh = Must(Registry<Mesh>::Make("grid", defaults.Section(""))),
           .backend = Must(Registry<Backend>::Make("gloo", defaults.Section(""))),
           .timeout = std::chrono::minutes(2)},
          body);
}

void OnRanks(const ParallelSettings& parallel,
             const std::function<void(const ParallelState&)>& body) {
  Must(OnThreads(parallel.layout.ranks(), [&](int rank, const fs::path& folder) {
    const ParallelState state = ParallelState::Connect(
        parallel.layout, rank, *parallel.mesh, *parallel.backend, {folder, parallel.timeout});
    body(state);
    state.world.Barrier();
    return absl::OkStatus();
  }));
}

Axes Along(int Axes::* axis, int size) {
  Axes sizes = {1, 1, 1, 1, 1};
  sizes.*axis = size;
  return sizes;
}

}  // namespace keel
