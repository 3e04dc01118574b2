#include "framework/job/rank.h"

#include "framework/checkpoint/run_folder.h"
#include "framework/job/save_model.h"
#include "framework/job/training_loop.h"
#include "framework/logging/status_line.h"
#include "framework/verify/trace.h"

namespace keel {
namespace {

void PrintEvaluation(const Job& job, Engine& engine) {
  const bool prints = engine.state().world.rank() == 0;
  StatusLine line(stdout);
  Metrics metrics;
  const auto show_progress = [&](int64_t done, int64_t total) {
    if (prints) line.ShowCount("evaluating", done, total);
  };
  metrics.SetAll(engine.Evaluate(job.EvaluationBatch(), show_progress), "eval/");
  if (prints) line.Print(metrics.ToJson());
}

}  // namespace

absl::Status Rank::Run(Task task, Job& job) {
  return Guarded([&] { return RunUnguarded(task, job); });
}

absl::Status Rank::RunUnguarded(Task task, Job& job) {
  const ParallelSettings& parallel = job.settings.parallel;
  state_ = ParallelState::Connect(parallel.layout, index_, *parallel.mesh, *parallel.backend,
                                  {folder_, parallel.timeout});
  KEEL_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, job.MakeEngine(state_));
  switch (task) {
    case Task::kTrain:
      KEEL_RETURN_IF_ERROR(RunSteps(job, *engine));
      KEEL_RETURN_IF_ERROR(SaveModel(job, *engine, ModelFolderOfRun(job.settings.run.dir)));
      break;
    case Task::kEvaluate:
      PrintEvaluation(job, *engine);
      break;
    case Task::kTrace:
      KEEL_RETURN_IF_ERROR(RecordTrace(job, *engine));
      break;
  }
  state_.world.Barrier();  // No rank hangs up on one that is still listening.
  return absl::OkStatus();
}

}  // namespace keel
