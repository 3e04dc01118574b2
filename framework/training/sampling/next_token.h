// Chooses each sequence's next token from the decoder's output.
#pragma once

#include <span>

#include "framework/core/base/random.h"
#include "framework/training/engine/fused_head.h"
#include "framework/training/sampling/rollout.h"

namespace keel {

// Returns [sequences, 2] in float64: each chosen token's id and its log-probability. `hidden` is
// [sequences, width], `noise` has a stream for each sequence, and `head` has the scoring
// temperature. The tp ranks must call this together, and they get the same result.
at::Tensor ChooseTokens(const FusedHead& head, const at::Tensor& hidden,
                        std::span<const RandomStream> noise, const SampleOptions& options);

}  // namespace keel
