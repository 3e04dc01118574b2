// Runs the fused head and the loss on the decoder's output, and backpropagates to that output.
#pragma once

#include <cstdint>

#include "framework/compute/collectives/group.h"
#include "framework/training/engine/gathered_loss.h"
#include "framework/training/engine/readout.h"
#include "framework/training/objective/metric_accumulator.h"
#include "framework/training/objective/objective.h"

namespace keel {

struct HeadBudget {
  int64_t chunk_tokens = 0;
  int64_t kept_bytes = 0;  // The most logits that a SequenceLoss keeps; the rest are recomputed.
};

// The log-probability of each target, a chunk at a time. [scored tokens]
at::Tensor LogProbs(const ModelOutput& output, const at::Tensor& targets, const HeadBudget& budget);

// Scores the micro-batches of one step on one rank.
class Scorer {
 public:
  struct Setup {
    const LossSum& loss;
    const Objective& objective;
    Group sequence;  // The ranks that share each micro-batch's tokens.
    HeadBudget budget;
    MetricAccumulator* accumulator = nullptr;  // Null where this rank reports nothing in this step.
    bool with_gradient = true;
    GatheredLoss* gathered = nullptr;  // It is set if the loss has batch scope, and then runs it.
    // Full exact mode calls any other loss on each whole example by itself, because ATen may round
    // an element by its place in a tensor.
    bool runs_by_example = false;
  };

  struct Input {
    const Readout& readout;
    const ScoredTokens& tokens;
    const LossRecord& dry_run;
    const Pieces& pieces;  // The micro-batch, of which `tokens` is this rank's share.
  };

  explicit Scorer(Setup setup) : setup_(std::move(setup)) {}

  // Returns the gradient of the readout's hidden(), if gradients are wanted. All ranks of
  // `sequence` must call this together, including those that hold no token.
  at::Tensor Run(const Input& in);

  // Returns the bytes that this rank has all-reduced for pooling, in the forward and backward
  // passes.
  int64_t exchanged_bytes() const { return exchanged_bytes_; }
  // Returns the largest difference so far between a token's log-probability and the batch's
  // sampler_log_prob. It is measured only with an accumulator, and waits for the device.
  double sampler_gap() const { return sampler_gap_.defined() ? sampler_gap_.item<double>() : 0; }

 private:
  void ScoreTokens(const Input& in, const at::Tensor& hidden_grad);
  void ScoreSequences(const Input& in, const at::Tensor& hidden_grad);
  void MeasureSamplerGap(const ScoredTokens& tokens, const Scores& scores);
  Scores RunLoss(const ScoredTokens& tokens, const Scores& scores, const Input& in);
  Scores RunLossByExample(const Scores& scores, const Input& in);

  Setup setup_;
  int64_t exchanged_bytes_ = 0;
  at::Tensor sampler_gap_;
};

}  // namespace keel
