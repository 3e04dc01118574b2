#include "framework/training/objective/made_up.h"

#include <array>

#include "framework/core/base/random.h"
#include "framework/input/data/owned_example.h"

namespace keel {

at::Tensor UniformTensor(at::IntArrayRef shape, uint64_t seed, std::string_view label) {
  const RandomStream random(seed, label);
  at::Tensor values = at::empty(shape, at::kDouble);
  auto* data = values.data_ptr<double>();
  for (int64_t i = 0; i < values.numel(); ++i) data[i] = random.Uniform(i);
  return values;
}

Dataset RaggedExamples(const Dataset& rows, int64_t count) {
  constexpr std::array<int64_t, 7> kLengths = {5, 1, 12, 3, 2, 33, 8};
  Dataset ragged(rows.columns());
  size_t made = 0;
  for (int64_t i = 0; i < count; ++i) {
    OwnedExample example = OwnedExample::Of(rows[i % rows.size()]);
    for (size_t response = 0; response < example.responses.size(); ++response) {
      std::vector<int64_t> places(kLengths[made++ % kLengths.size()]);
      for (int64_t j = 0; j < std::ssize(places); ++j) places[j] = j % example.targets(response);
      example.KeepTargets(response, places);
    }
    example.Visit([&](const Example& view) { ragged.Add(view); });
  }
  return ragged;
}

at::Tensor RandomAdvantages(const Batch& batch, uint64_t seed) {
  return batch.Spread(4 * UniformTensor({batch.sequences()}, seed, "advantages") - 2);
}

Logits RandomLogits(const at::Tensor& token_id, int64_t vocabulary, uint64_t seed) {
  const auto logits = [&](std::string_view label) {
    return UniformTensor({token_id.size(0), vocabulary}, seed, label).sub_(0.5).mul_(12);
  };
  return {logits("model"), logits("teacher"), token_id};
}

Scores RandomScores(const ScoreSet& wanted, int64_t tokens, const at::Tensor& logit_values,
                    uint64_t seed) {
  int draws = 0;
  const auto uniform = [&] {
    return UniformTensor({tokens}, seed, absl::StrCat("scores ", draws++));
  };
  const auto outlying = [&](const at::Tensor& x, double share, double factor) {
    return at::where(uniform() < share, factor * x, x);
  };
  const at::Tensor log_prob = outlying(uniform().log(), 0.1, 12);
  const auto nearby = [&] {
    return -(log_prob + outlying(0.4 * (uniform() - 0.5), 0.2, 20)).abs();
  };

  Scores scores = {{Score::kLogProb, log_prob},
                   {Score::kReferenceLogProb, nearby()},
                   {Score::kOldLogProb, nearby()},
                   {Score::kTopIsRight, uniform().round()},
                   {Score::kScalar, outlying(2 * uniform() - 1, 0.1, 10)},
                   {Score::kEntropy, 3 * uniform()},
                   {Score::kLogSumExp, 5 + 15 * uniform()},
                   {Score::kMeanLogit, 6 * uniform() - 3}};
  for (int i = 0; i < logit_values.size(1); ++i) {
    scores[LogitValue(i)] =
        logit_values.select(1, i).index_select(0, at::arange(tokens) % logit_values.size(0));
  }
  std::erase_if(scores, [&](const auto& entry) { return !wanted.contains(entry.first); });
  return scores;
}

}  // namespace keel
