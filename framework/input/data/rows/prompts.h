// Reads a row as a prompt to sample from.
#pragma once

#include "framework/core/base/status.h"
#include "framework/input/chat/conversation.h"
#include "framework/input/data/rows/shape.h"

namespace keel {

// Returns the turns that the model is to answer, with the row's system text and history. A whole
// conversation loses its last answer.
absl::StatusOr<Conversation> ConversationToAnswer(const Fields& row, const RowParts& parts,
                                                  const RowSettings& settings);

// Returns the turns as a list of messages with the keys `role`, `content` and, where a turn has
// them, `tool_calls` and the message's own other keys.
Json AsMessages(const Conversation& conversation);

// Returns the text or the messages that a row of token ids has as its prompt too, or else null.
Json PromptBesideIds(const Fields& row, const RowSettings& settings);

}  // namespace keel
