// Runs the steps of a run, with their evaluations and logging. All ranks must make the same calls.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "framework/runtime/job/engine_training.h"
#include "framework/runtime/job/skipped_steps.h"

namespace keel {

// Called on every rank at each step, with the gradients summed and not yet clipped.
using GradientObserver = std::function<absl::Status(int64_t step)>;

class TrainingLoop {
 public:
  // `job` and `engine` must outlive the loop. If the run resumes, `resumed` is the checkpoint's
  // manifest.
  TrainingLoop(const Job& job, Engine& engine, const Manifest& resumed = {});
  TrainingLoop(const TrainingLoop&) = delete;
  TrainingLoop& operator=(const TrainingLoop&) = delete;
  ~TrainingLoop() { CloseLogs(); }

  // Call these two in this order, before the first step. Nothing is written to the run folder
  // before OpenLogs.
  absl::Status StartTrainer();
  absl::Status OpenLogs();
  // Logs an evaluation as step 0, if the config asks for that and no step is done.
  absl::Status EvaluateAtStart();
  // Runs the next step. It fails if too many consecutive steps were skipped. It also fails if a
  // logged step that was not skipped has a loss that is not finite, or a metric that is NaN.
  absl::Status Step(const GradientObserver& observer = nullptr);
  // Syncs the logs of all steps so far to disk, and returns the trainer's state for a checkpoint.
  absl::StatusOr<Trainer::State> Settle();
  void CloseLogs();

  int64_t done() const { return done_; }
  // Whether the last step is done, or early stopping has ended the run.
  bool is_finished() const { return done_ >= job_.steps() || best_.is_out_of_patience(); }
  const BestTracker& best() const { return best_; }
  // An error in the config that only an evaluation could show. The caller should save the steps so
  // far before it fails.
  const absl::Status& config_problem() const { return config_problem_; }
  int64_t skipped_in_a_row() const { return skipped_.in_a_row(); }
  // Whether the last step was skipped, and its loss is not known to be finite. No later step then
  // shows that the weights work. A checkpoint does not record the loss, so it is unknown on
  // resuming.
  bool ends_diverged() const { return skipped_in_a_row() > 0 && done_ != last_finite_step_; }
  EngineTraining& training() { return training_; }
  int64_t examples_drawn() const { return training_.examples_drawn(); }

 private:
  absl::Status Log(const Metrics& trained, bool evaluates);
  void RankEvaluation(const Metrics& evaluated);

  const Job& job_;
  Engine& engine_;
  int64_t done_;
  int64_t last_finite_step_ = 0;  // The last step that this loop logged with a finite loss.
  std::span<const std::shared_ptr<Logger>> loggers_;  // The loggers that are open.
  EngineTraining training_;
  SkippedSteps skipped_;
  BestTracker best_;
  absl::Status config_problem_;
};

// Evaluates the model, and prints the metrics as a line of JSON. All ranks must call this together.
absl::Status PrintEvaluation(const Job& job, Engine& engine);

}  // namespace keel
