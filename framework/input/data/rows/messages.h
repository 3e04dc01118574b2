// From a row's messages and tools to the values that a chat template takes.
#pragma once

#include <string_view>

#include "framework/core/base/status.h"
#include "framework/input/chat/chat_template.h"
#include "framework/input/data/fields.h"

namespace keel {

// A list of messages, each with a known "role" and a text "content". `field` is a list of
// messages, one message, or the text of one turn by `role`.
absl::StatusOr<ChatTemplate::Value> AsMessages(const Field& field, std::string_view role);

// Whether a value is a text that starts as messages do when they are written out.
bool SpellsMessages(const Json& value);

// An object with the row's "tools", if it has any.
absl::StatusOr<ChatTemplate::Value> TemplateVariables(const Fields& row);

}  // namespace keel
