#include "framework/job/rank.h"

#include <cmath>

#include "framework/base/random.h"
#include "framework/checkpoint/run_folder.h"
#include "framework/job/save_model.h"
#include "framework/job/training_loop.h"
#include "framework/logging/status_line.h"
#include "framework/verify/trace.h"

namespace keel {
namespace {

// Each rank reads the files by itself, so they differ if one was written to meanwhile.
absl::Status CheckSameData(const Job& job, const Group& world) {
  uint64_t hash = 0;
  const auto add = [&](TokenSpan tokens) {
    const std::string_view bytes(reinterpret_cast<const char*>(tokens.data()), tokens.size_bytes());
    hash = RandomStream(hash, bytes).Bits(0) >> 1;
  };
  for (const Dataset* data : {&job.train.examples, &job.eval.examples}) {
    for (int64_t i = 0; i < data->size(); ++i) {
      const Example example = (*data)[i];
      add(example.prompt);
      std::ranges::for_each(example.responses, add);
    }
  }
  const at::Tensor extremes =
      IndexTensor({static_cast<int64_t>(hash), -static_cast<int64_t>(hash)});
  world.AllReduce(extremes, Reduce::kMax).Wait();
  if (extremes.sum().item<int64_t>() == 0) return absl::OkStatus();
  return InputError("the ranks read different data: a file changed while the job started");
}

absl::Status PrintEvaluation(const Job& job, Engine& engine) {
  const bool prints = engine.state().world.rank() == 0;
  StatusLine line(stdout);
  Metrics metrics;
  const auto show_progress = [&](int64_t done, int64_t total) {
    if (prints) line.ShowCount("evaluating", done, total);
  };
  metrics.SetAll(engine.Evaluate(job.EvaluationBatch(), show_progress), "eval/");
  if (prints) line.Print(metrics.ToJson());
  if (std::isfinite(metrics.At("eval/loss"))) return absl::OkStatus();
  engine.state().world.Barrier();  // The line must be printed before any rank stops the job.
  return RunError("the evaluation loss is not finite");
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
      KEEL_RETURN_IF_ERROR(RunSteps(job, *engine));
      KEEL_RETURN_IF_ERROR(SaveModel(job, *engine, ModelFolderOfRun(job.settings.run.dir)));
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
