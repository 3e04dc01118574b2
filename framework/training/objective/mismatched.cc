#include "framework/training/objective/mismatched.h"

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/training/objective/scored_tokens.h"

namespace keel {

at::Tensor MismatchedLogRatios(const Batch& batch, int64_t examples_at_once, int64_t max_length,
                               const LogRatios& log_ratios) {
  Dataset joined;
  std::vector<int64_t> owners;  // The example whose prompt each of `joined` has.
  for (int64_t i = 0; i < batch.size(); ++i) {
    const bool is_first = i % examples_at_once == 0;
    const int64_t other = (is_first ? std::min(i + examples_at_once, batch.size()) : i) - 1;
    Example example = batch.examples()[other];
    example.prompt = batch.examples()[i].prompt;
    example.numbers.clear();
    // A sequence must end with a scored token.
    int64_t length =
        std::min(std::ssize(example.responses[0]), max_length - std::ssize(example.prompt));
    while (length > 0 && !example.IsScored(0, length - 1)) --length;
    if (length <= 0) continue;
    example.responses[0] = example.responses[0].first(length);
    if (!example.masks.empty()) example.masks[0] = example.masks[0].first(length);
    joined.Add(example);
    owners.push_back(i);
  }
  at::Tensor sums = at::zeros({batch.size()}, at::kDouble);
  if (owners.empty()) return sums;
  const Batch mismatched = FirstRows(joined, joined.size());
  return sums.index_add_(0, mismatched.Spread(IndexTensor(owners)), log_ratios(mismatched));
}

}  // namespace keel
