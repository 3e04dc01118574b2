// From the decoder's output to the scores that a loss reads, and from their gradients back.
#pragma once

#include <optional>

#include "framework/training/engine/fused_head.h"
#include "framework/training/objective/loss_sum.h"
#include "framework/training/objective/score.h"

namespace keel {

// What a model's last stage applies to its output.
struct OutputHeads {
  std::optional<FusedHead> logits;
  Parameter* scalar = nullptr;  // [1, width], whole on each tp rank.
  Group tp;
};

// One model's heads, with its output at one rank's scored tokens.
struct ModelOutput {
  OutputHeads heads;
  at::Tensor hidden;  // [tokens, width]
};

// The ranks of tp call each method together, with the same rows.
class Readout {
 public:
  // The rows of the logits that a rank gave to the losses' own functions, with autograd's graph.
  struct Mapped {
    at::Tensor logits;
    at::Tensor values;  // [rows, values]
  };

  struct Chunk {
    Range rows;
    Scores scores;
    std::optional<FusedHead::Chunk> softmax;
    std::optional<Mapped> mapped;
  };

  // `given` are the scores that need no head. [tokens]
  Readout(const LossSum& loss, const ScoreSet& wanted, at::Tensor targets, ModelOutput model,
          std::optional<ModelOutput> teacher, Scores given);
  Readout(const Readout&) = delete;
  Readout& operator=(const Readout&) = delete;

  // Unless `keep`, the chunk holds nothing as large as the logits, and Backward computes them
  // again.
  Chunk Forward(Range rows, bool keep) const;

  // About what a kept chunk holds. It is the same on all tp ranks.
  int64_t KeptBytes(int64_t tokens) const;

  // Adds to the heads' gradients, and returns this rank's share of that of the chunk's `hidden`.
  at::Tensor Backward(Chunk chunk, Scores grads) const;

  const at::Tensor& hidden() const { return model_.hidden; }

 private:
  Mapped Map(Range rows, const at::Tensor& logits, bool with_gradient) const;
  at::Tensor MapBackward(Chunk& chunk, Scores& grads) const;

  const LossSum& loss_;
  const ScoreSet& wanted_;
  at::Tensor targets_;
  ModelOutput model_;
  std::optional<ModelOutput> teacher_;
  Scores given_;
  const FusedHead* head_ = nullptr;  // If a wanted score needs logits.
  bool maps_ = false;                // Whether one is from a loss's own function.
};

// Some rows of a tensor, as a view.
inline at::Tensor Rows(const at::Tensor& x, Range rows) {
  return x.narrow(0, rows.begin, rows.size());
}

}  // namespace keel
