// One rank's part of a training step.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "framework/output/loggers/metrics.h"
#include "framework/training/architecture/trained_share.h"
#include "framework/training/engine/engine_settings.h"
#include "framework/training/engine/model_runner.h"
#include "framework/training/engine/step_plan.h"
#include "framework/training/engine/step_stage.h"
#include "framework/training/experts/balance.h"

namespace keel {

struct StepRequest {
  double rate = 0;
  bool report = false;  // Whether to compute metrics. It must be the same on all ranks.
  // Called once the gradients are summed, before they are clipped.
  std::function<void()> on_gradients;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

// All ranks must call every method together, with the same global batch. The methods throw
// LossError if the loss breaks its contract.
class Engine {
 public:
  struct ModelInput {
    std::shared_ptr<const Architecture> architecture;
    WeightSource weights;
    // For a reference: whether its weights equal the model's frozen ones, so that one copy serves.
    bool shares_frozen_weights = false;
  };

  // Pass `reference` if the loss needs a reference model, unless every batch comes with that
  // model's log-probabilities.
  static absl::StatusOr<std::unique_ptr<Engine>> Create(const EngineSettings& settings,
                                                        const ParallelState& state,
                                                        const ModelInput& model,
                                                        const std::optional<ModelInput>& reference);

  StepPlan Plan(const Batch& batch) const;

  // Runs one optimizer step. The metrics are the same on all ranks, and are empty unless
  // `request.report` is set.
  Metrics Train(const StepPlan& plan, const StepRequest& request);
  // Whether the last step was skipped because its gradient was not finite. The result is a bool
  // scalar on the device, and is the same on all ranks.
  const at::Tensor& skipped() const { return skipped_; }

  // Computes the loss and its metrics, without a backward pass or an update.
  Metrics Evaluate(const Batch& batch, const Progress& progress = nullptr);

  // These return the log-probability of each scored token of the batch, in float64 on the host, and
  // the same on all ranks. LogProbs uses the model being trained. LogProbsUnder loads `frozen` for
  // the duration of the call and uses that.
  at::Tensor LogProbs(const Batch& batch);
  absl::StatusOr<at::Tensor> LogProbsUnder(const ModelInput& frozen, const Batch& batch,
                                           const Progress& progress) const;
  // Like LogProbs, for the output of the model's scalar head.
  at::Tensor Scalars(const Batch& batch);

  const ParallelState& state() const { return state_; }
  const ModelRunner& model() const { return model_; }
  ModelRunner& model() { return model_; }
  const ExpertBalance& balance() const { return balance_; }
  ExpertBalance& balance() { return balance_; }
  Optimizer::State OptimizerState() const {
    return settings_.optimizer->GetState(model_.store().slices());
  }

 private:
  // What this rank measured while it ran a step's passes.
  struct PassGauges {
    int64_t loss_exchange_bytes = 0;
    double sampler_gap = 0;
  };

  Engine(const EngineSettings& settings, const ParallelState& state, const ModelInput& model,
         const std::optional<ModelInput>& reference);

  std::unique_ptr<ModelRunner> MakeFrozenRunner(const ModelInput& frozen) const;
  StepPlan PlanWithoutLoss(const Batch& batch) const;
  // Returns the reference model, or null if the step does not need to run it.
  ModelRunner* ReferenceFor(const StepPlan& plan) const;
  // Runs a forward pass that counts each expert's tokens, if a backward pass cannot wait for that.
  void CountExpertTokens(const StepPlan& plan);
  PassGauges RunPasses(const StepPlan& plan, MetricAccumulator* accumulator, bool trains,
                       const Progress& progress, GatheredLoss* gathered = nullptr);
  // Like RunPasses, for a loss of any scope.
  PassGauges RunLossOnPlan(const StepPlan& plan, MetricAccumulator* accumulator, bool trains,
                           const Progress& progress);
  at::Tensor LogRatiosToReference(const Batch& batch);
  MetricAccumulator AccumulatorFor(const StepPlan& plan) const;
  // Sums the gradients over the ranks, and returns their global norm.
  at::Tensor SumGradients(const StepRequest& request);
  void Update(const at::Tensor& norm, double rate);
  Metrics LossMetrics(const Totals& totals) const;
  Metrics Report(const StepPlan& plan, const StepRequest& request,
                 const MetricAccumulator& accumulator, const at::Tensor& norm,
                 const PassGauges& passes) const;

  EngineSettings settings_;
  ParallelState state_;
  ModelRunner model_;
  std::unique_ptr<ModelRunner> reference_;
  TrainedShare trained_share_;
  ExpertBalance balance_;
  at::Tensor skipped_;
};

}  // namespace keel
