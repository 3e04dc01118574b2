// The passes of one step on one rank.
#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "framework/engine/engine_settings.h"
#include "framework/engine/micro_batch.h"
#include "framework/engine/model_runner.h"
#include "framework/engine/step_plan.h"

namespace keel {

// Told how many of a step's micro-batches are done.
using Progress = std::function<void(int64_t done, int64_t total)>;

class StepStage : public Stage {
 public:
  struct Setup {
    const EngineSettings& settings;
    const ParallelState& state;
    const StepPlan& plan;
    ModelRunner& model;
    ModelRunner* reference = nullptr;
    Ledger* ledger = nullptr;  // Null on a step that does not log.
    bool trains = true;
    Progress progress;
  };

  explicit StepStage(const Setup& setup);

  int64_t micro_batches() const override { return std::ssize(setup_.plan.micro_batches); }
  bool trains() const override { return setup_.trains; }
  void Forward(int64_t micro_batch) override;
  void Backward(int64_t micro_batch) override;

  int64_t loss_exchange_bytes() const { return scorer_.exchanged_bytes(); }

 private:
  struct InFlight {
    ModelRunner::Tape tape;
    at::Tensor output_grad;
  };

  bool IsLast(int64_t micro_batch) const { return micro_batch + 1 == micro_batches(); }
  std::shared_ptr<const Attention> PlanAttention(const std::vector<Segment>& segments) const;
  LossRecord RehearseMicroBatch(const ScoredTokens& all) const;
  at::Tensor ReferenceLogProbs(const MicroBatch& local) const;

  Setup setup_;
  Scorer scorer_;
  std::map<int64_t, InFlight> in_flight_;
};

}  // namespace keel
