// Turns rewards into advantages. All tensors are float64.
#pragma once

#include <optional>
#include <vector>

#include "framework/training/objective/batch.h"

namespace keel {

// Returns reward - group mean, where a group is the responses of one example. If `eps` is given,
// the result is divided by the group's sample standard deviation plus `eps`. A group whose rewards
// are all equal gets exactly 0. [sequences] -> [sequences]
at::Tensor GroupAdvantages(const Batch& batch, const at::Tensor& rewards,
                           std::optional<double> eps);

// Normalises the advantages to mean 0 and population variance 1, over all scored tokens of
// `batches` together. If the advantages are all equal, they become 0.
void WhitenAdvantages(std::vector<Batch>& batches);

}  // namespace keel
