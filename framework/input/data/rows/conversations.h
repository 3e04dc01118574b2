// From the parts of a row to whole conversations, and from their tokens to an example.
#pragma once

#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/chat/chat_encoder.h"
#include "framework/input/data/owned_example.h"
#include "framework/input/data/rows/shape.h"

namespace keel {

// One for each response, with the prompt once and an assistant turn to score after it. The turns
// that both sides of a pair start with count as its prompt.
absl::StatusOr<std::vector<Conversation>> ConversationsOf(const RowParts& parts, bool is_pair);

// The prompt is the unscored tokens that all sequences start with.
OwnedExample ExampleOf(const std::vector<MaskedTokens>& sequences);

}  // namespace keel
