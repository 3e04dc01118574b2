// Prompts that are joined with other examples' responses, as KTO's baseline needs them.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/training/objective/batch.h"

namespace keel {

// Returns log(model / reference) for each scored token of a batch.
using LogRatios = std::function<at::Tensor(const Batch&)>;

// Computes Batch::mismatched_log_ratio for a batch of single responses. Within each run of
// `examples_at_once` examples, a prompt gets the response before its own, cyclically. A response is
// cut off where the two together reach `max_length`.
at::Tensor MismatchedLogRatios(const Batch& batch, int64_t examples_at_once, int64_t max_length,
                               const LogRatios& log_ratios);

}  // namespace keel
