// Assembles the parts of a row into whole conversations, and their tokens into an example.
#pragma once

#include <span>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/chat/chat_encoder.h"
#include "framework/input/data/owned_example.h"
#include "framework/input/data/rows/shape.h"

namespace keel {

// Returns a conversation for each response, with the prompt once and an assistant turn after it.
// The turns that both sides of a pair start with count as its prompt.
absl::StatusOr<std::vector<Conversation>> ConversationsOf(const Fields& row, const RowParts& parts,
                                                          bool is_pair);

// The example's prompt is the unscored tokens that all sequences start with.
OwnedExample ExampleOf(std::span<const MaskedTokens> sequences);

}  // namespace keel
