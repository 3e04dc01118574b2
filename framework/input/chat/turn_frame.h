// The text that a chat template writes around the content of an assistant's turn.
#pragma once

#include <string>

#include "framework/core/base/ordered_json.h"
#include "framework/core/base/status.h"
#include "framework/input/chat/chat_template.h"

namespace keel {

// A text that stands in for a message's content, to show where a template puts that content.
// Templates trim, rewrite and move content, and a text may occur twice, so content itself is never
// searched for.
inline constexpr std::string_view kContentMarker = "KEEL7CONTENT3MARKER9";

// A generation prompt and a finished turn start with the same header, and may then differ:
//
//   the generation prompt:  <|assistant|>  prefill
//   a finished turn:        <|assistant|>  lead  CONTENT  closing
struct TurnFrame {
  // Finds the frame by rendering one exchange with markers for its content.
  static absl::StatusOr<TurnFrame> Of(const ChatTemplate& chat_template,
                                      const OrderedJson& variables);

  std::string prefill;  // Such as DeepSeek-R1's "<think>\n".
  std::string lead;     // Such as Qwen3's empty block of reasoning.
  std::string closing;  // The end token, and all that follows it.
  // False if the template ignores `add_generation_prompt`. Its `lead` is then the header itself,
  // and its `prefill` is whatever ends a whole conversation.
  bool has_generation_prompt = true;
};

// The error for a template whose text does not show which part is the assistant's.
absl::Status CannotLocateTurn();

}  // namespace keel
