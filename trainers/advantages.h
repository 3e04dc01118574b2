// From rewards to advantages. Tensors are float64.
#pragma once

#include <optional>
#include <vector>

#include "framework/training/objective/batch.h"

namespace keel {

// Each reward less its group's mean; and with `eps`, over the group's sample standard deviation
// plus that. A group whose rewards are all equal gets exactly 0. [sequences] -> [sequences]
at::Tensor GroupAdvantages(const Batch& batch, const at::Tensor& rewards,
                           std::optional<double> eps);

// Gives the advantages of all scored tokens of these batches the mean 0 and the population variance
// 1. If they are all equal, they become 0.
void WhitenAdvantages(std::vector<Batch>& batches);

}  // namespace keel
