#include "framework/job/training_loop.h"

#include <cmath>

#include "framework/data/batches.h"

namespace keel {
namespace {

Batch BatchOf(const Dataset& data, const std::vector<int64_t>& indices) {
  std::vector<Example> examples;
  examples.reserve(indices.size());
  for (const int64_t index : indices) examples.push_back(data[index]);
  return Batch(std::move(examples));
}

absl::Status CheckFinite(const Metrics& metrics, const NamedLoss& loss, int64_t step) {
  if (std::isfinite(metrics.At("loss") + metrics.At("grad_norm") +
                    metrics.Find("eval/loss").value_or(0))) {
    return absl::OkStatus();
  }
  std::vector<std::string> keys;
  for (const auto& [key, value] : metrics.entries()) {
    if (!std::isfinite(value) && !IsPerformanceKey(key)) keys.push_back(key);
  }
  return RunError("training with the loss ", Quoted(loss.name), " diverged: at step ", step,
                  ", not finite: ", ListOf(keys, "and"), ". A lower optimizer.lr may help");
}

}  // namespace

absl::Status RunSteps(const Job& job, Engine& engine, const GradientObserver& observer) {
  const LoopSettings& loop = job.settings.loop;
  const int64_t steps = job.steps();
  const auto loggers =
      std::span(loop.loggers).first(engine.state().world.rank() == 0 ? loop.loggers.size() : 0);
  for (const auto& logger : loggers)
    KEEL_RETURN_IF_ERROR(logger->Open({job.settings.run.dir, steps}));
  const auto show_progress = [&](int64_t done, int64_t total) {
    for (const auto& logger : loggers) logger->Evaluating(done, total);
  };

  BatchOrder order(job.train.examples.size(), loop.global_batch, job.settings.run.seed,
                   job.settings.data.shuffle);
  for (int64_t step = 1; step <= steps; ++step) {
    const auto due = [&](int64_t every) {
      return step == steps || (every > 0 && step % every == 0);
    };
    const bool evaluates = job.eval.examples.size() > 0 && due(loop.eval_every);
    StepRequest request = {.rate = loop.rate.At(step, steps),
                           .report = evaluates || due(loop.log_every)};
    absl::Status observed;
    if (observer) request.on_gradients = [&] { observed = observer(step); };

    Metrics metrics;
    metrics.Set("step", static_cast<double>(step));
    metrics.SetAll(
        loop.trainer->Step(engine, BatchOf(job.train.examples, order.Indices(step)), request));
    KEEL_RETURN_IF_ERROR(observed);
    if (!request.report) continue;

    if (evaluates) metrics.SetAll(engine.Evaluate(job.EvaluationBatch(), show_progress), "eval/");
    absl::Status finite = CheckFinite(metrics, job.settings.engine.loss, step);
    for (const auto& logger : loggers) KEEL_RETURN_IF_ERROR(logger->Log(metrics));
    if (!finite.ok()) {
      engine.state().world.Barrier();  // The line must be logged before any rank stops the job.
      return finite;
    }
  }
  return absl::OkStatus();
}

}  // namespace keel
