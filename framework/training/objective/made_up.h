// Examples and scores on which to try a loss without a model.
#pragma once

#include <cstdint>
#include <string_view>

#include "framework/training/objective/batch.h"
#include "framework/training/objective/loss_sum.h"
#include "framework/training/objective/score.h"

namespace keel {

// In (0, 1], float64, and the same on every machine.
at::Tensor UniformTensor(at::IntArrayRef shape, uint64_t seed, std::string_view label);

// `count` of the first rows, with their tokens and numbers cut or repeated to ragged lengths.
Dataset RaggedExamples(const Dataset& rows, int64_t count);

// A different one for each sequence, of either sign.
at::Tensor RandomAdvantages(const Batch& batch, uint64_t seed);

Logits RandomLogits(const at::Tensor& token_id, int64_t vocabulary, uint64_t seed);

// Each is plausible for its kind, with some outliers so that clips and branches are taken.
// `logit_values` is [some tokens, values], from the loss's own function, and is repeated.
Scores RandomScores(const ScoreSet& wanted, int64_t tokens, const at::Tensor& logit_values,
                    uint64_t seed);

}  // namespace keel
