// Examples packed end to end without padding, and the part of them that one rank holds.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/training/architecture/attention.h"
#include "framework/training/architecture/model.h"
#include "framework/training/objective/scored_tokens.h"

namespace keel {

// An example's responses share one copy of its prompt, except for the prompt's last token. Each
// response starts with its own copy of that token, so that every position predicts at most one
// target. A sequence's last token predicts nothing and is left out.
struct PackedExamples {
  static constexpr int64_t kUnscored = -1;

  // If `own_rows` is set, as for a reward model, a token is scored at its own position instead of
  // the one before it, and no token is copied or left out.
  static PackedExamples Of(const Batch& batch, const Pieces& pieces, bool own_rows = false);

  std::vector<Segment> segments;
  // [tokens]
  std::vector<int64_t> ids;
  std::vector<int64_t> positions;
  std::vector<int64_t> target;  // Which of the examples' scored tokens it predicts, or kUnscored.
};

struct MicroBatch {
  // Takes the tokens that `attention` says this rank holds. `all` are the examples' scored tokens.
  static MicroBatch Of(const PackedExamples& packed, const ScoredTokens& all,
                       std::shared_ptr<const Attention> attention);

  // Moves the tensors to `device` without synchronising. `batch_there` is the batch on that device,
  // from BatchOn.
  void MoveTo(c10::Device device, const Batch& batch_there);

  BlockInputs inputs;
  ScoredTokens scored;
  at::Tensor scored_rows;  // [scored tokens]: the row of `inputs` that predicts each.
};

}  // namespace keel
