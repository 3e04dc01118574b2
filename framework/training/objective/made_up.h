// Synthetic examples and scores, for testing a loss without a model.
#pragma once

#include <cstdint>
#include <string_view>

#include "framework/training/objective/batch.h"
#include "framework/training/objective/loss_sum.h"
#include "framework/training/objective/score.h"

namespace keel {

// Returns float64 values that are uniform in (0, 1], and the same on every machine.
at::Tensor UniformTensor(at::IntArrayRef shape, uint64_t seed, std::string_view label);

// Returns `count` examples made from the first rows, with their tokens and numeric columns
// truncated or repeated to uneven lengths.
Dataset RaggedExamples(const Dataset& rows, int64_t count);

// Returns a random advantage of either sign for each sequence, repeated for its tokens.
at::Tensor RandomAdvantages(const Batch& batch, uint64_t seed);

Logits RandomLogits(const at::Tensor& token_id, int64_t vocabulary, uint64_t seed);

// Returns random scores in plausible ranges, with some outliers to trigger a loss's clips and
// branches. `logit_values` is [some tokens, values], comes from the loss's FromLogits, and is
// repeated to fill `tokens`.
Scores RandomScores(const ScoreSet& wanted, int64_t tokens, const at::Tensor& logit_values,
                    uint64_t seed);

}  // namespace keel
