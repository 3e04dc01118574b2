// The per-token model outputs that a loss can read.
#pragma once

#include <map>
#include <set>

#include <ATen/core/Tensor.h>

namespace keel {

enum class Score : int {
  kReferenceLogProb,
  kOldLogProb,
  kTopIsRight,
  // The rest are differentiable.
  kScalar,
  kLogProb,
  kEntropy,
  kLogSumExp,
  kMeanLogit,
  kFromLogits,  // The first value from the losses' FromLogits; the others follow it.
};

inline bool IsDifferentiable(Score score) { return score >= Score::kScalar; }

inline Score LogitValue(int index) {
  return static_cast<Score>(static_cast<int>(Score::kFromLogits) + index);
}

using ScoreSet = std::set<Score>;

// Scores, or their gradients. Each is [tokens].
using Scores = std::map<Score, at::Tensor>;

// Applies `function` to each tensor of `scores`.
template <typename Function>
Scores Transformed(Scores scores, const Function& function) {
  for (auto& [score, values] : scores) values = function(values);
  return scores;
}

inline Scores Select(const Scores& scores, const at::Tensor& indices) {
  return Transformed(scores, [&](const at::Tensor& x) { return x.index_select(0, indices); });
}

}  // namespace keel
