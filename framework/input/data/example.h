// The unit of training data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "framework/core/base/token_id.h"

namespace keel {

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

// 1 for each token that is scored, and 0 for the others.
using Mask = std::span<const uint8_t>;

// A prompt with one or more responses, as a view of what a Dataset owns. A *sequence* is the
// prompt followed by one response, and its last token is always scored.
struct Example {
  TokenSpan prompt;
  std::vector<TokenSpan> responses;
  std::vector<Numbers> numbers;  // For each of the data set's columns.
  // Empty, or one for each response, if not all tokens are scored: other turns of a conversation.
  std::vector<Mask> masks;

  // Without a prompt, nothing predicts a response's first token.
  bool IsScored(size_t response, size_t index) const {
    return (index > 0 || !prompt.empty()) && (masks.empty() || masks[response][index] != 0);
  }

  int64_t CountScored(size_t response) const {
    if (masks.empty()) return std::ssize(responses[response]) - (prompt.empty() ? 1 : 0);
    return std::ranges::count(masks[response].subspan(prompt.empty() ? 1 : 0), 1);
  }
};

}  // namespace keel
