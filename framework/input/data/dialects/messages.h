// Reads messages of any dialect as turns.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/chat/conversation.h"
#include "framework/input/data/fields.h"

namespace keel {

inline constexpr int64_t kMostMessages = 65'536;

// `field` belongs to `row`. It is a list of messages, one message, or the text of a turn by `role`.
absl::StatusOr<std::vector<Turn>> ReadTurns(const Fields& row, const Field& field,
                                            std::string_view role);

// Whether a value is a text that starts as messages do when they are written out.
bool SpellsMessages(const Json& value);

// Returns an input error if the row or message has images, sound or video.
absl::Status RefuseMedia(const Fields& fields);

}  // namespace keel
