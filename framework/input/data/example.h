// Defines Example, the unit of training data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/token_id.h"

namespace keel {

// How many responses an example has.
enum class Responses : uint8_t {
  kOne,    // A prompt and a response.
  kPair,   // A prompt, a chosen response and a rejected one.
  kGroup,  // A prompt and any number of responses: rollouts.
};

// The granularity of a value: one per token, per sequence or per example, from finest to coarsest.
enum class Per : uint8_t { kToken, kSequence, kExample };

// Declares numbers that a loss or a trainer reads from each row, such as weights or rewards.
struct NumberColumn {
  // The key of the row that holds the numbers.
  std::string key;
  // The finest granularity that a row may give. A coarser value is broadcast.
  Per per = Per::kExample;
  // The value for a row that lacks the key. Without a fallback, the key is required.
  std::optional<double> fallback;
  // The coarsest granularity that a row may give.
  Per coarsest = Per::kExample;
  // A value outside [lowest, highest] is an error.
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
};

// One example's values for a NumberColumn. Per-token values cover only the scored tokens.
struct Numbers {
  Per per = Per::kExample;
  std::span<const double> values;
};

// A mask holds 1 for each token that is scored (that the loss sees), and 0 for the others.
using Mask = std::span<const uint8_t>;

// A prompt with one or more responses. It is a view of memory that a Dataset owns. A *sequence* is
// the prompt followed by one response, and its last token is always scored. An example that is read
// as a prompt to sample from has no responses.
struct Example {
  TokenSpan prompt;
  std::vector<TokenSpan> responses;
  std::vector<Numbers> numbers;  // One item for each of the data set's columns.
  // This is empty, or holds one mask per response. Masks are needed when some response tokens are
  // not scored, such as the user's turns of a conversation.
  std::vector<Mask> masks;
  // What a prompt to sample from keeps of its row, for rewards. PromptRow::Parse reads it. It is
  // empty for any other example.
  std::string_view row = {};

  // Returns whether the loss sees token `index` of a response. If the prompt is empty, nothing
  // predicts the response's first token, so that token is not scored.
  bool IsScored(size_t response, size_t index) const {
    return (index > 0 || !prompt.empty()) && (masks.empty() || masks[response][index] != 0);
  }

  int64_t CountScored(size_t response) const {
    if (masks.empty()) return std::ssize(responses[response]) - (prompt.empty() ? 1 : 0);
    return std::ranges::count(masks[response].subspan(prompt.empty() ? 1 : 0), 1);
  }
};

}  // namespace keel
