// Reads what a row keeps beside its prompt: a system text, a history, tools and template variables.
#pragma once

#include <string>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/chat/conversation.h"
#include "framework/input/data/fields.h"
#include "framework/input/data/row_settings.h"

namespace keel {

// Puts the row's system text and history at the start of each conversation, where they are not
// scored, and gives each the row's variables. If the prompt's key is nested, as "input.messages"
// is, the keys beside it are read too.
absl::Status AddRowContext(const Fields& row, const RowSettings& settings,
                           std::vector<Conversation>& conversations);

// Returns the row's system text and history as plain text, with a blank line after each turn. This
// is for a row that goes through no chat template.
absl::StatusOr<std::string> PlainContext(const Fields& row);

}  // namespace keel
