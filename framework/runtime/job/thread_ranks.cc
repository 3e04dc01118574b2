#include "framework/runtime/job/thread_ranks.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "framework/compute/kernels/cpu/threads.h"

namespace keel {

absl::Status OnThreads(int ranks, const std::function<absl::Status(int, const fs::path&)>& body) {
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Create());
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
    return std::pair(status.ok(), IsSecondaryFailure(status));
  });
  return outcomes.front();
}

absl::Status LaunchThreads(Task task, const Job& job) {
  KEEL_ASSIGN_OR_RETURN(const Config config, Config::Parse(job.resolved_config, "job.toml"));
  return OnThreads(job.settings.parallel.layout.ranks(),
                   [&](int rank, const fs::path& folder) -> absl::Status {
                     KEEL_ASSIGN_OR_RETURN(Job own, Job::Load(config, PurposeOf(task)));
                     if (own.settings.run.threads > 0)
                       SetThreadsOfThisThread(own.settings.run.threads);
                     return Rank(rank, {folder}).Run(task, own);
                   });
}

}  // namespace keel
