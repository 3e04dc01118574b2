// Examples packed end to end without padding, and the part of them that one rank holds.
#pragma once

#include <cstdint>
#include <vector>

#include "framework/training/architecture/attention.h"
#include "framework/training/architecture/model.h"
#include "framework/training/objective/scored_tokens.h"

namespace keel {

// What the models of a pass need of the packing.
struct PackingRules {
  // `reference` is empty if only one model runs.
  static PackingRules For(const ModelShape& model, const ModelShape& reference);

  // For a reward model, a token is scored at its own position instead of the one before it, so no
  // token is copied or left out.
  bool own_rows = false;
  // A mixture of experts routes a sequence's last token too, since the balance loss counts it.
  bool keeps_last_tokens = false;
  // Responses share a prompt only if their sequences lie on the same side of each of these lengths.
  std::vector<int64_t> length_switches;
};

// An example's responses share one copy of its prompt, except for the prompt's last token. Each
// response starts with its own copy of that token, so that every position predicts at most one
// target. A sequence's last token predicts nothing and is left out.
struct PackedExamples {
  static constexpr int64_t kUnscored = -1;

  static PackedExamples Of(const Batch& batch, const Pieces& pieces,
                           const PackingRules& rules = {});

  std::vector<Segment> segments;
  // [tokens]
  std::vector<int64_t> ids;
  std::vector<int64_t> positions;
  std::vector<int64_t> target;  // Which of the examples' scored tokens it predicts, or kUnscored.
  std::vector<int64_t> copies;  // How many sequences it is part of.
  std::vector<int64_t> sequence_lengths;  // It is empty unless there is a length switch.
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
  at::Tensor copies;       // [tokens]: how many sequences each is part of. It stays on the host.
};

}  // namespace keel
