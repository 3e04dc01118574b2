// The unit of training data.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace keel {

using TokenId = int32_t;
using TokenSpan = std::span<const TokenId>;

// A prompt with one or more responses, as a view of tokens that a Dataset owns. A *sequence* is the
// prompt followed by one response. Every response token that has a token before it is scored, and
// every sequence has at least one.
struct Example {
  TokenSpan prompt;
  std::vector<TokenSpan> responses;

  // The tokens of `response` that are predicted: without a prompt, nothing predicts the first.
  TokenSpan Targets(TokenSpan response) const { return response.subspan(prompt.empty() ? 1 : 0); }
};

}  // namespace keel
