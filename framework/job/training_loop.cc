#include "framework/job/training_loop.h"

#include <cmath>
#include <span>

#include <absl/cleanup/cleanup.h>

#include "framework/job/engine_training.h"

namespace keel {
namespace {

// A report may overflow and do no harm, but NaN in one is a fault.
absl::Status CheckFinite(const Metrics& metrics, const LossSum& loss) {
  std::vector<std::string> keys;
  bool fails = false;
  for (const auto& [key, value] : metrics.entries()) {
    if (std::isfinite(value) || IsPerformanceKey(key)) continue;
    keys.push_back(key);
    fails |= std::isnan(value) || key == "loss" || key == "grad_norm" || key == "eval/loss";
  }
  if (!fails) return absl::OkStatus();
  const std::optional<double> step = metrics.Find("step");
  if (!step)
    return RunError("with the loss ", Quoted(loss.name()), ", not finite: ", ListOf(keys, "and"));
  return RunError("training with the loss ", Quoted(loss.name()), " diverged: at step ", *step,
                  ", not finite: ", ListOf(keys, "and"),
                  *step > 1 ? ". A lower optimizer.lr may help" : "");
}

// The line must be out before any rank stops the job.
absl::Status CheckFiniteOnceLogged(const Metrics& metrics, const Job& job, const Group& world) {
  absl::Status finite = CheckFinite(metrics, job.settings.engine.loss);
  if (!finite.ok()) world.Barrier();
  return finite;
}

}  // namespace

absl::StatusOr<Trainer::State> RunSteps(const Job& job, Engine& engine,
                                        const GradientObserver& observer) {
  const LoopSettings& loop = job.settings.loop;
  const Group& world = engine.state().world;
  const int64_t steps = job.steps();
  const int64_t steps_per_epoch = job.batches_per_epoch() * loop.trainer->steps_per_batch();
  const auto loggers = std::span(loop.loggers).first(world.rank() == 0 ? loop.loggers.size() : 0);
  EngineTraining training(job, engine, [&](int64_t done, int64_t total) {
    for (const auto& logger : loggers) logger->Evaluating(done, total);
  });
  KEEL_RETURN_IF_ERROR(loop.trainer->Start(training));
  const absl::Cleanup close = [&] {
    for (const auto& logger : loggers) logger->Close();
  };
  for (const auto& logger : loggers)
    KEEL_RETURN_IF_ERROR(logger->Open({job.settings.run.dir, steps}));

  for (int64_t step = 1; step <= steps; ++step) {
    const auto due = [&](int64_t every) {
      return step == steps || (every > 0 && step % every == 0);
    };
    const bool evaluates =
        job.eval.examples.size() > 0 && (due(loop.eval_every) || due(steps_per_epoch));
    StepRequest request = {.rate = loop.rate.At(step, steps),
                           .report = evaluates || due(loop.log_every)};
    absl::Status observed;
    if (observer) request.on_gradients = [&] { observed = observer(step); };
    KEEL_ASSIGN_OR_RETURN(const Metrics trained, training.RunStep(step, request));
    KEEL_RETURN_IF_ERROR(observed);
    if (!request.report) continue;

    Metrics metrics;
    metrics.Set("step", static_cast<double>(step));
    metrics.SetAll(trained);
    if (evaluates) {
      KEEL_ASSIGN_OR_RETURN(const Metrics evaluated, training.RunEvaluation());
      metrics.SetAll(evaluated);
    }
    for (const auto& logger : loggers) KEEL_RETURN_IF_ERROR(logger->Log(metrics));
    KEEL_RETURN_IF_ERROR(CheckFiniteOnceLogged(metrics, job, world));
  }
  KEEL_ASSIGN_OR_RETURN(Trainer::State state, loop.trainer->Checkpoint(training, steps));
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
  KEEL_RETURN_IF_ERROR(job.settings.loop.trainer->Start(training));
  KEEL_ASSIGN_OR_RETURN(const Metrics metrics, training.RunEvaluation());
  if (world.rank() == 0) line.Print(metrics.ToJson());
  return CheckFiniteOnceLogged(metrics, job, world);
}

}  // namespace keel
