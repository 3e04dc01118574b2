#include "framework/job/rank.h"

#include "framework/base/random.h"
#include "framework/checkpoint/safetensors.h"
#include "framework/job/save_model.h"
#include "framework/job/training_loop.h"
#include "framework/run/run_folder.h"
#include "framework/verify/trace.h"

namespace keel {
namespace {

// Each rank reads the files by itself, so they differ if one was written to meanwhile.
absl::Status CheckSameData(const Job& job, const Group& world) {
  const uint64_t hash = RandomStream(0, job.train.digest + job.eval.digest).Bits(0) >> 1;
  const at::Tensor extremes =
      IndexTensor({static_cast<int64_t>(hash), -static_cast<int64_t>(hash)});
  world.AllReduce(extremes, Reduce::kMax).Wait();
  if (extremes.sum().item<int64_t>() == 0) return absl::OkStatus();
  return InputError("the ranks read different data: a file changed while the job started");
}

// The model comes last, since it marks the run as finished.
absl::Status TrainAndSave(const Job& job, Engine& engine) {
  const fs::path& dir = job.settings.run.dir;
  KEEL_ASSIGN_OR_RETURN(const Trainer::State state, RunSteps(job, engine));
  if (engine.state().world.rank() == 0 && !state.empty()) {
    KEEL_RETURN_IF_ERROR(WriteSafetensors(dir / kTrainerStateFile, state, at::kDouble));
  }
  return SaveModel(job, engine, ModelFolderOfRun(dir));
}

}  // namespace

absl::Status Rank::Run(Task task, Job& job) {
  return Guarded([&] { return RunUnguarded(task, job); });
}

absl::Status Rank::RunUnguarded(Task task, Job& job) {
  const ParallelSettings& parallel = job.settings.parallel;
  state_ = ParallelState::Connect(parallel.layout, index_, *parallel.mesh, *parallel.backend,
                                  {folder_, parallel.timeout});
  if (state_.world.size() > 1) KEEL_RETURN_IF_ERROR(CheckSameData(job, state_.world));
  KEEL_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, job.MakeEngine(state_));
  switch (task) {
    case Task::kTrain:
      KEEL_RETURN_IF_ERROR(TrainAndSave(job, *engine));
      break;
    case Task::kEvaluate:
      KEEL_RETURN_IF_ERROR(PrintEvaluation(job, *engine));
      break;
    case Task::kTrace:
      KEEL_RETURN_IF_ERROR(RecordTrace(job, *engine));
      break;
  }
  state_.world.Barrier();  // No rank hangs up on one that is still listening.
  return absl::OkStatus();
}

}  // namespace keel
