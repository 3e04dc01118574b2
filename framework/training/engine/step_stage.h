// The passes of one step on one rank.
#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "framework/training/engine/engine_settings.h"
#include "framework/training/engine/micro_batch.h"
#include "framework/training/engine/model_runner.h"
#include "framework/training/engine/step_plan.h"

namespace keel {

// Told how many of a step's micro-batches are done.
using Progress = std::function<void(int64_t done, int64_t total)>;

// The reference model goes through the pipeline beside the model: an activation has its columns
// after the model's.
class StepStage : public Stage {
 public:
  struct Setup {
    const EngineSettings& settings;
    const ParallelState& state;
    const StepPlan& plan;
    ModelRunner& model;
    ModelRunner* reference = nullptr;
    MetricAccumulator* accumulator = nullptr;  // Null on a step that does not log.
    bool trains = true;
    // If defined, the loss is not run, and this rank's share of the batch's log-probabilities is
    // written here. [scored tokens]
    at::Tensor log_probs;
    Progress progress;
  };

  explicit StepStage(const Setup& setup);

  const Group& pipeline() const override { return setup_.state.pp; }
  int64_t micro_batches() const override { return std::ssize(setup_.plan.micro_batches); }
  bool trains() const override { return setup_.trains; }
  at::Tensor Forward(Slot slot, const at::Tensor& activation) override;
  at::Tensor Backward(Slot slot, const at::Tensor& gradient) override;
  at::Tensor EmptyActivation(int64_t micro_batch) override;
  at::Tensor EmptyGradient(int64_t micro_batch) override;

  int64_t loss_exchange_bytes() const { return scorer_.exchanged_bytes(); }

 private:
  struct Prepared {
    MicroBatch local;
    LossRecord rehearsal;
  };

  struct InFlight {
    ModelRunner::Tape tape;
    at::Tensor output_grad;  // In the last chunk.
  };

  bool IsLast(int64_t micro_batch) const { return micro_batch + 1 == micro_batches(); }
  const Prepared& Prepare(int64_t micro_batch);
  std::shared_ptr<const Attention> PlanAttention(const std::vector<Segment>& segments) const;
  at::Tensor Empty(int64_t micro_batch, int64_t width);
  at::Tensor LogProbsOf(ModelRunner& runner, const MicroBatch& local,
                        const at::Tensor& hidden) const;
  at::Tensor RunLoss(int64_t micro_batch, const at::Tensor& hidden,
                     const at::Tensor& frozen_hidden);

  Setup setup_;
  Batch batch_;          // The plan's, with its numbers on the device.
  Objective objective_;  // Likewise.
  Scorer scorer_;
  std::map<int64_t, Prepared> prepared_;  // Until a micro-batch's last pass on this stage.
  std::map<Slot, InFlight> in_flight_;
};

}  // namespace keel
