// Implements Training, the interface that a trainer uses, on top of a job and its engine.
#pragma once

#include <map>
#include <optional>

#include "framework/core/base/status_line.h"
#include "framework/input/data/batches.h"
#include "framework/runtime/job/job_sampling.h"

namespace keel {

class EngineTraining : public Training {
 public:
  // `job` and `engine` must outlive this object. `evaluating` receives each evaluation's progress.
  EngineTraining(const Job& job, Engine& engine, Progress evaluating);

  const Dataset& train_data() const override { return job_.train.examples; }
  const Dataset& eval_data() const override { return job_.eval.examples; }
  Batch DataBatch(int64_t number) override;
  int64_t batches_per_epoch() const override { return job_.Order().steps_per_epoch(); }
  Batch EvaluationBatch() const override { return job_.EvaluationBatch(); }
  const Needs& needs() const override { return job_.settings.engine.loss.needs(); }
  Metrics Train(const Batch& batch) override;
  Metrics Evaluate(const Batch& batch) override;
  at::Tensor LogProbs(const Batch& batch) override;
  absl::StatusOr<at::Tensor> ReferenceLogProbs(const Batch& batch) override;
  absl::StatusOr<std::string> ReferenceDigest() const override;
  const fs::path& run_folder() const override { return job_.settings.run.dir; }
  const fs::path& cache_folder() const override { return job_.settings.run.cache_dir; }
  const Group& world() const override { return engine_.state().world; }
  void Note(std::string_view text) override;
  Sampling& sampling() override { return sampling_; }
  at::Tensor Scalars(const Batch& batch) override;
  Batch SpareBatch(int64_t number) override;
  void Warn(std::string_view text);

  // Starts the rewards and the trainer.
  absl::Status Start();
  // These call the trainer's Step and Evaluate hooks, and check that it kept their contracts.
  absl::StatusOr<Metrics> RunStep(int64_t step, StepRequest request);
  absl::StatusOr<Metrics> RunEvaluation();
  // Makes an evaluation before the first step log its samples, as those of step 0.
  void BeginStepZero() { sampling_.BeginStep(0); }

  // The rows that the last step trained on.
  const std::vector<int64_t>& trained_rows() const { return trained_rows_; }

  // How far into the data's order the trainer has read: the end of the furthest batch that it has
  // asked for.
  int64_t examples_drawn() const { return examples_drawn_; }

  Engine& engine() const { return engine_; }
  // Returns the training loop's request for the current step. Throws if it is called outside a
  // step, or twice in one.
  StepRequest TakeRequest();

 private:
  void WarnOfLossesWithoutWeight(const Objective& objective);

  const Job& job_;
  Engine& engine_;
  Progress evaluating_;
  JobSampling sampling_;
  JobSampling::Effort effort_;  // Of the last step that sampled.
  std::optional<BatchOrder> order_;
  std::optional<BatchOrder> spare_order_;
  int64_t step_ = 0;
  std::optional<StepRequest> request_;
  // For each member loss, the number of steps in which all of its weights were 0.
  std::map<const LossMember*, uint64_t> steps_without_weight_;
  std::vector<int64_t> trained_rows_;
  int64_t examples_drawn_ = 0;
  StatusLine line_{stderr};
};

}  // namespace keel
