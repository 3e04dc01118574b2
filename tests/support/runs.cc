#include "tests/support/runs.h"

#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/thread_ranks.h"
#include "framework/runtime/weights/safetensors.h"

namespace keel {

absl::Status TinyRun::Train(std::string_view settings, int64_t stop_after,
                            const std::function<void(int rank, int64_t step)>& on_step) const {
  Config config = job_.config(settings);
  config.SetString("run.dir", path().string());
  config.SetString("log.to", "jsonl");
  KEEL_ASSIGN_OR_RETURN(const Job planned, Job::Load(config, Purpose::kPlan));
  KEEL_ASSIGN_OR_RETURN(const RunLock lock, RunLock::Take(path()));
  const int ranks = planned.settings.parallel.layout.ranks();
  return OnThreads(ranks, [&](int rank, const fs::path& folder) -> absl::Status {
    KEEL_ASSIGN_OR_RETURN(Job job, Job::Load(config, Purpose::kTrain));
    if (rank == 0) job.owner = lock.owner();
    int64_t current = 0;
    const auto enter = [&](int64_t step) {
      current = step;
      if (on_step) on_step(rank, step);
    };
    const auto stops = [&] { return rank + 1 == ranks && current == stop_after; };
    return Rank(rank, {folder}, {enter, stops}).Run(Task::kTrain, job);
  });
}

void TinyRun::TrainThrough(int64_t step, std::string_view settings) const {
  const absl::Status status = Train(settings, step);
  EXPECT_TRUE(IsInterruption(status)) << status;
}

std::vector<Metrics> TinyRun::log() const { return Must(ReadMetrics(path() / kMetricsFile)); }

NamedTensors TinyRun::weights() const {
  return Must(SafetensorsFile::Open(ModelFolderOfRun(path()) / kWeightsFile)).tensors();
}

}  // namespace keel
