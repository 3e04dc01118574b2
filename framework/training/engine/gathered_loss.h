// Runs a loss of batch scope: gathers the scores of all micro-batches and ranks, runs the loss on
// them, and hands each micro-batch the gradients of its own scores.
#pragma once

#include <cstdint>
#include <utility>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/training/objective/metric_accumulator.h"

namespace keel {

// Only the last pipeline stage calls Exchange. All of its ranks run the loss, on the host.
class GatheredLoss {
 public:
  struct Setup {
    const LossSum& loss;
    const LossRecord& dry_run;
    Batch batch;
    // The loss is run on each run of this many consecutive examples. Training has only one.
    int64_t examples_at_once = 0;
    int64_t micro_batches = 0;
    const ParallelState& state;
    MetricAccumulator* accumulator =
        nullptr;  // On the host. It is null on a step that does not log.
    bool with_gradient = true;
  };

  explicit GatheredLoss(Setup setup) : setup_(std::move(setup)) {}

  // Until the loss has run, each call must give all of this rank's scores of one micro-batch. The
  // call for the last micro-batch is a collective, and runs the loss. From then on, a call returns
  // the gradients of the scores of `tokens`, which may be any tokens.
  Scores Exchange(const ScoredTokens& tokens, const Scores& scores);

  bool has_run() const { return added_ == setup_.micro_batches; }
  int64_t exchanged_bytes() const;

 private:
  void RunLoss(Range examples, const Scores& scores);

  Setup setup_;
  int64_t added_ = 0;
  at::Tensor table_;  // [the scores that the loss reads, scored tokens of the batch]
  Scores gradients_;
};

}  // namespace keel
