#include "framework/runtime/job/training_loop.h"

#include <cmath>
#include <utility>

#include "framework/compute/device/phase.h"
#include "framework/runtime/launch/diagnosis.h"

namespace keel {
namespace {

std::string NotFinite(const Metrics& metrics) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : metrics.entries()) {
    if (!std::isfinite(value) && !IsPerformanceKey(key)) keys.push_back(key);
  }
  return "not finite: " + ListOf(keys, "and");
}

// The loss must be finite. Another metric may overflow harmlessly, but NaN in one is an error.
absl::Status CheckFinite(const Metrics& metrics, const LossSum& loss) {
  const auto fails = [](const Metrics::Entry& entry) {
    const auto& [key, value] = entry;
    if (key == "loss" || key == "eval/loss") return !std::isfinite(value);
    return std::isnan(value) && !IsPerformanceKey(key);
  };
  if (std::ranges::none_of(metrics.entries(), fails)) return absl::OkStatus();
  const std::optional<double> step = metrics.Find("step");
  if (!step) return RunError("with the loss ", Quoted(loss.name()), ", ", NotFinite(metrics));
  return RunError("training with the loss ", Quoted(loss.name()), " diverged: at step ", *step,
                  ", ", NotFinite(metrics), *step > 1 ? ". A lower optimizer.lr may help" : "");
}

// Handles a failure that all ranks share. The barrier lets rank 0 finish logging it before any rank
// stops the job.
absl::Status FailAfterBarrier(const absl::Status& status, const Group& world) {
  if (status.ok()) return status;
  world.Barrier();
  return OfAllRanks(status);
}

}  // namespace

TrainingLoop::TrainingLoop(const Job& job, Engine& engine, const Manifest& resumed)
    : job_(job),
      engine_(engine),
      done_(resumed.step),
      training_(job, engine,
                [this](int64_t finished, int64_t total) {
                  for (const auto& logger : loggers_) logger->Evaluating(finished, total);
                }),
      skipped_(job, training_, resumed.skipped_in_a_row),
      best_(job.settings.loop.best, resumed.best) {}

absl::Status TrainingLoop::StartTrainer() { return training_.Start(); }

absl::Status TrainingLoop::OpenLogs() {
  if (training_.world().rank() == 0) loggers_ = job_.settings.log.loggers;
  for (const auto& logger : loggers_)
    KEEL_RETURN_IF_ERROR(logger->Open({job_.settings.run.dir, job_.steps(), done_ + 1}));
  return absl::OkStatus();
}

void TrainingLoop::CloseLogs() {
  for (const auto& logger : std::exchange(loggers_, {})) logger->Close();
}

absl::Status TrainingLoop::EvaluateAtStart() {
  if (done_ > 0 || !job_.settings.loop.eval_at_start) return absl::OkStatus();
  training_.BeginStepZero();
  return Log({}, /*evaluates=*/true);
}

// Step 0 has no checkpoint, so it is not ranked. It still shows early whether the metric exists.
void TrainingLoop::RankEvaluation(const Metrics& evaluated) {
  if (!job_.settings.RanksEvaluations()) return;
  BestTracker ranked = best_;
  config_problem_ = ranked.Add(done_, evaluated);
  if (done_ > 0) best_ = ranked;
}

absl::Status TrainingLoop::Step(const GradientObserver& observer) {
  const TrainerSettings& loop = job_.settings.loop;
  const int64_t step = ++done_;
  const int64_t steps = job_.steps();
  const auto due = [&](int64_t every) { return step == steps || (every > 0 && step % every == 0); };
  const bool evaluates = job_.evaluated().examples.size() > 0 &&
                         (due(loop.eval_every) || (loop.eval_each_epoch && job_.EndsEpoch(step)));
  const bool reports = evaluates || due(job_.settings.log.every);
  // Drain the device's queue, so that earlier work does not count toward this step's time.
  if (reports) job_.settings.engine.device_kind->WaitUntilIdle();
  const Phase phase("step");
  StepRequest request = {.rate = job_.settings.optimizer.rate.At(step, steps), .report = reports};
  absl::Status observed;
  if (observer) request.on_gradients = [&] { observed = observer(step); };
  KEEL_ASSIGN_OR_RETURN(const Metrics trained, training_.RunStep(step, request));
  KEEL_RETURN_IF_ERROR(observed);

  // Reading the flag waits for a GPU, so there it is put off until a step is logged or saved.
  skipped_.Watch(step, engine_.skipped());
  if (reports || engine_.skipped().is_cpu()) KEEL_RETURN_IF_ERROR(skipped_.Settle());
  if (request.report) KEEL_RETURN_IF_ERROR(Log(trained, evaluates));
  absl::Status diagnosis = skipped_.diagnosis();
  if (!diagnosis.ok() && request.report && skipped_.in_a_row() > 0)
    diagnosis = RunError(diagnosis.message(), ". In the log, ", NotFinite(trained));
  return FailAfterBarrier(diagnosis, training_.world());
}

absl::Status TrainingLoop::Log(const Metrics& trained, bool evaluates) {
  Metrics metrics;
  metrics.Set("step", static_cast<double>(done_));
  Metrics judged = metrics;
  metrics.SetAll(trained);
  if (std::isfinite(trained.Find("loss").value_or(NAN))) last_finite_step_ = done_;
  if (skipped_.in_a_row() == 0) judged.SetAll(trained);
  if (evaluates) {
    KEEL_ASSIGN_OR_RETURN(const Metrics evaluated, training_.RunEvaluation());
    metrics.SetAll(evaluated);
    judged.SetAll(evaluated);
    RankEvaluation(evaluated);
    if (best_.is_out_of_patience() && done_ < job_.steps()) metrics.Set("stopped_early", 1);
  }
  for (const auto& logger : loggers_) KEEL_RETURN_IF_ERROR(logger->Log(metrics));
  return FailAfterBarrier(CheckFinite(judged, job_.settings.engine.loss), training_.world());
}

absl::StatusOr<Trainer::State> TrainingLoop::Settle() {
  KEEL_RETURN_IF_ERROR(skipped_.Settle());
  KEEL_RETURN_IF_ERROR(FailAfterBarrier(skipped_.diagnosis(), training_.world()));
  for (const auto& logger : loggers_) KEEL_RETURN_IF_ERROR(logger->Sync());
  KEEL_ASSIGN_OR_RETURN(Trainer::State state,
                        job_.settings.loop.trainer->Checkpoint(training_, done_));
  for (const auto& [name, tensor] : state) {
    if (tensor.defined() && tensor.is_floating_point()) continue;
    return RunError("the trainer's state ", Quoted(name), " is no floating-point tensor");
  }
  return state;
}

absl::Status PrintEvaluation(const Job& job, Engine& engine) {
  const Group& world = engine.state().world;
  StatusLine line(stdout);
  EngineTraining training(job, engine, [&](int64_t done, int64_t total) {
    if (world.rank() == 0) line.ShowCount("evaluating", done, total);
  });
  KEEL_RETURN_IF_ERROR(training.Start());
  KEEL_ASSIGN_OR_RETURN(const Metrics metrics, training.RunEvaluation());
  if (world.rank() == 0) line.Print(metrics.ToJson());
  return FailAfterBarrier(CheckFinite(metrics, job.settings.engine.loss), world);
}

}  // namespace keel
