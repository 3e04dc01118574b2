// Examples laid end to end, without padding, and one rank's share of them.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/training/architecture/attention.h"
#include "framework/training/architecture/model.h"
#include "framework/training/objective/scored_tokens.h"

namespace keel {

// The responses of an example share its prompt, less the last token: each starts with its own copy
// of that, so a position has at most one target. A sequence's last token predicts nothing and is
// left out.
struct PackedExamples {
  static constexpr int64_t kUnscored = -1;

  // With `own_rows`, a token is scored at its own row, not at the one before, and nothing is copied
  // or left out.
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

  // Without waiting for the device. `batch_there` has its numbers on it.
  void MoveTo(c10::Device device, const Batch& batch_there);

  BlockInputs inputs;
  ScoredTokens scored;
  at::Tensor scored_rows;  // [scored tokens]: the row of `inputs` that predicts each.
};

}  // namespace keel
