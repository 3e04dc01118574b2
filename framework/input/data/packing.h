// From a global batch to micro-batches: dealt to ranks by cost, then packed by a token budget.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace keel {

// Indices of examples, ascending.
using ExampleList = std::vector<int64_t>;

// Gives every example to exactly one rank, the costliest first, each to the least loaded.
std::vector<ExampleList> Deal(std::span<const double> costs, int ranks);

// Packs `examples` into few lists of at most `budget` tokens, and of even sizes where that takes no
// more lists. A longer example gets its own.
std::vector<ExampleList> Pack(const ExampleList& examples, std::span<const int64_t> tokens,
                              int64_t budget);

}  // namespace keel
