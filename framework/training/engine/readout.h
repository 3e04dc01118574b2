// Computes the scores that a loss reads from the decoder's output, and backpropagates their
// gradients to that output.
#pragma once

#include <optional>

#include "framework/training/engine/fused_head.h"
#include "framework/training/objective/loss_sum.h"
#include "framework/training/objective/score.h"

namespace keel {

// The heads that a model's last stage applies to the decoder's output.
struct OutputHeads {
  // Applies the scalar head. [tokens, width] -> [tokens]
  at::Tensor Scalars(const at::Tensor& hidden) const;

  std::optional<FusedHead> logits;
  Parameter* scalar = nullptr;  // [1, width], whole on each tp rank.
  Group tp;
};

// One model's heads, with its output at one rank's scored tokens.
struct ModelOutput {
  OutputHeads heads;
  at::Tensor hidden;  // [tokens, width]
};

// The tp ranks must call each method together, with the same rows.
class Readout {
 public:
  // The logits that this rank passed to the losses' FromLogits, and the values that came back, with
  // their autograd graph.
  struct FromLogitsPass {
    at::Tensor logits;
    at::Tensor values;  // [rows, values]
  };

  struct Chunk {
    Range rows;
    Scores scores;
    std::optional<FusedHead::Chunk> softmax;
    std::optional<FromLogitsPass> from_logits;
  };

  // `given` holds the scores that are already known and so need no head. Each is [tokens].
  Readout(const LossSum& loss, const ScoreSet& wanted, at::Tensor targets, ModelOutput model,
          std::optional<ModelOutput> teacher, Scores given);
  Readout(const Readout&) = delete;
  Readout& operator=(const Readout&) = delete;

  // Computes the scores of `rows`. If `keep` is false, the chunk holds nothing as large as the
  // logits, and Backward recomputes them.
  Chunk Forward(Range rows, bool keep) const;

  // Estimates the memory of a kept chunk of `tokens` tokens. It is the same on all tp ranks.
  int64_t KeptBytes(int64_t tokens) const;

  // Accumulates the heads' gradients, and returns this tp rank's partial gradient of the chunk's
  // rows of hidden().
  at::Tensor Backward(Chunk chunk, Scores grads) const;

  const at::Tensor& hidden() const { return model_.hidden; }

 private:
  FromLogitsPass RunFromLogits(Range rows, const at::Tensor& logits, bool with_gradient) const;
  at::Tensor ValuesFromLogits(const Logits& logits) const;
  at::Tensor FromLogitsBackward(Chunk& chunk, Scores& grads) const;

  const LossSum& loss_;
  const ScoreSet& wanted_;
  at::Tensor targets_;
  ModelOutput model_;
  std::optional<ModelOutput> teacher_;
  Scores given_;
  const FusedHead* head_ = nullptr;  // Null unless a wanted score needs logits.
  bool uses_from_logits_ = false;    // Whether a wanted score comes from FromLogits.
};

// Some rows of a tensor, as a view.
inline at::Tensor Rows(const at::Tensor& x, Range rows) {
  return x.narrow(0, rows.begin, rows.size());
}

}  // namespace keel
