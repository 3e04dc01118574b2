// The unit of training data.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace keel {

using TokenId = int32_t;
using TokenSpan = std::span<const TokenId>;

enum class Responses : uint8_t {
  kOne,    // A prompt and a response.
  kPair,   // A prompt, a chosen response and a rejected one.
  kGroup,  // A prompt and any number of responses: rollouts.
};

// What there is one value for, from the finest to the coarsest.
enum class Per : uint8_t { kToken, kSequence, kExample };

// A key of the rows that holds numbers.
struct NumberColumn {
  std::string key;
  Per per = Per::kExample;         // The finest that a row may give. A coarser value is repeated.
  std::optional<double> fallback;  // For a row without the key. With none, the key is required.
  Per coarsest = Per::kExample;
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
};

// What one row gives for such a column. Those for each token are for the scored ones.
struct Numbers {
  Per per = Per::kExample;
  std::span<const double> values;
};

// A prompt with one or more responses, as a view of what a Dataset owns. A *sequence* is the
// prompt followed by one response. Every response token that has a token before it is scored, and
// every sequence has at least one.
struct Example {
  TokenSpan prompt;
  std::vector<TokenSpan> responses;
  std::vector<Numbers> numbers;  // For each of the data set's columns.

  // The tokens of `response` that are predicted: without a prompt, nothing predicts the first.
  TokenSpan Targets(TokenSpan response) const { return response.subspan(prompt.empty() ? 1 : 0); }
};

}  // namespace keel
