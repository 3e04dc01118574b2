// Reads the content of a message, which may be text, a list of typed parts, or a tool's JSON.
#pragma once

#include "framework/core/base/status.h"
#include "framework/input/chat/conversation.h"
#include "framework/input/data/fields.h"

namespace keel {

// Sets the content of `turn`, whose role must be set, and adds any reasoning and tool calls that
// the content holds. `content` belongs to `message`.
absl::Status ReadContent(const Fields& message, const Field& content, Turn& turn);

}  // namespace keel
