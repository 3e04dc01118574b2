// The passes of one step on one rank.
#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "framework/training/engine/engine_settings.h"
#include "framework/training/engine/micro_batch.h"
#include "framework/training/engine/model_runner.h"
#include "framework/training/engine/step_plan.h"
#include "framework/training/experts/balance.h"

namespace keel {

// A callback that receives how many of a step's micro-batches are done.
using Progress = std::function<void(int64_t done, int64_t total)>;

// The reference model runs through the pipeline alongside the model. An activation sent between
// stages holds the model's hidden state, and then the reference's, concatenated along the width.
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
    // If defined, the loss is not run, and this rank's share of the batch's `score` is written
    // here. [scored tokens]
    at::Tensor scores;
    Score score = Score::kLogProb;  // This is kLogProb or kScalar.
    Progress progress;
    GatheredLoss* gathered = nullptr;  // It is set if the loss has batch scope.
    ExpertBalance* balance = nullptr;  // If it is set, it observes the model's routers.
    bool runs_head = true;  // A pass that only counts each expert's tokens stops before the head.
  };

  explicit StepStage(const Setup& setup);

  const Group& pipeline() const override { return setup_.state.pp; }
  int64_t micro_batches() const override { return std::ssize(setup_.plan.micro_batches); }
  bool trains() const override { return setup_.trains; }
  at::Tensor Forward(Slot slot, const at::Tensor& activation) override;
  at::Tensor Backward(Slot slot, const at::Tensor& gradient) override;
  at::Tensor EmptyActivation(int64_t micro_batch) override;
  at::Tensor EmptyGradient(int64_t micro_batch) override;

  const Scorer& scorer() const { return scorer_; }

 private:
  struct Prepared {
    MicroBatch local;
    LossRecord dry_run;
    std::shared_ptr<RouterObserver> routers;
  };

  struct InFlight {
    ModelRunner::Tape tape;
    at::Tensor output_grad;  // Defined only in the model's last chunk.
  };

  bool IsLast(int64_t micro_batch) const { return micro_batch + 1 == micro_batches(); }
  const Prepared& Prepare(int64_t micro_batch);
  std::shared_ptr<const Attention> PlanAttention(const std::vector<Segment>& segments) const;
  at::Tensor Empty(int64_t micro_batch, int64_t width);
  at::Tensor ScoresOf(ModelRunner& runner, Score score, const MicroBatch& local,
                      const at::Tensor& hidden) const;
  at::Tensor RunLoss(int64_t micro_batch, const at::Tensor& hidden,
                     const at::Tensor& frozen_hidden);

  Setup setup_;
  PackingRules packing_;
  Batch batch_;          // The plan's batch, with its tensors on the device.
  Objective objective_;  // The plan's objective, with its factors on the device.
  Scorer scorer_;
  std::map<int64_t, Prepared> prepared_;  // Kept until a micro-batch's last pass on this stage.
  std::map<Slot, InFlight> in_flight_;
};

}  // namespace keel
