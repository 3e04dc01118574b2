// Attention over a micro-batch with run.exact = "full".
#pragma once

#include <memory>
#include <vector>

#include "framework/training/architecture/attention.h"

namespace keel {

// Like LocalAttention, with results that do not depend on the other sequences or on the threads.
std::shared_ptr<const Attention> ExactAttention(const std::vector<Segment>& segments);

// Gives each query head its own copy of its keys and values before `split` sends it to a rank.
// Their gradients then come back apart, and are summed in the order that one rank would use.
std::shared_ptr<const Attention> WithKeysForEachQueryHead(std::shared_ptr<const Attention> split);

}  // namespace keel
