// Splits a global batch into micro-batches. Examples are first assigned to ranks by cost, and then
// packed on each rank up to a token budget.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace keel {

// Indices of examples, in ascending order.
using ExampleList = std::vector<int64_t>;

// Assigns every example to exactly one rank, and returns each rank's list. It takes the examples in
// order of decreasing cost, and gives each to the rank with the least load so far.
std::vector<ExampleList> Deal(std::span<const double> costs, int ranks);

// Packs `examples` into few micro-batches of at most `budget` tokens, where tokens[i] is the size
// of example i. Their sizes are balanced if that needs no extra micro-batch. An example that is
// longer than `budget` gets a micro-batch of its own.
std::vector<ExampleList> Pack(const ExampleList& examples, std::span<const int64_t> tokens,
                              int64_t budget);

}  // namespace keel
