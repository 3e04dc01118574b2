// The steps of a run, with their evaluations and log lines. All ranks call these together.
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
  // Both must outlive it. The numbers are a checkpoint's, if the run goes on from one.
  TrainingLoop(const Job& job, Engine& engine, int64_t done = 0, int64_t skipped_in_a_row = 0);
  TrainingLoop(const TrainingLoop&) = delete;
  TrainingLoop& operator=(const TrainingLoop&) = delete;
  ~TrainingLoop() { CloseLogs(); }

  // In this order. Nothing is written to the run folder before OpenLogs.
  absl::Status StartTrainer();
  absl::Status OpenLogs();
  // The next step. It fails after too many were skipped, and at a logged step that was not skipped
  // and yet has a loss that is not finite or a metric that is NaN.
  absl::Status Step(const GradientObserver& observer = nullptr);
  // Puts the logs of all steps so far on the disk, and returns the trainer's state for saving.
  absl::StatusOr<Trainer::State> Settle();
  void CloseLogs();

  int64_t done() const { return done_; }
  int64_t skipped_in_a_row() const { return skipped_.in_a_row(); }
  EngineTraining& training() { return training_; }
  int64_t examples_drawn() const { return training_.examples_drawn(); }

 private:
  absl::Status Log(const Metrics& trained, bool evaluates);

  const Job& job_;
  Engine& engine_;
  int64_t done_;
  std::span<const std::shared_ptr<Logger>> loggers_;  // Those that have been opened.
  EngineTraining training_;
  SkippedSteps skipped_;
};

// Prints the metrics as a line of JSON.
absl::Status PrintEvaluation(const Job& job, Engine& engine);

}  // namespace keel
