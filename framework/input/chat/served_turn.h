// Renders an assistant's turn as the model will meet it when it is served.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include "framework/core/base/ordered_json.h"
#include "framework/core/base/status.h"
#include "framework/input/chat/chat_template.h"
#include "framework/input/chat/findings.h"
#include "framework/input/chat/turn_frame.h"

namespace keel {

struct ServedTurn {
  // The template's text for the earlier turns, with its generation prompt.
  std::string prompt;
  // What the model should write next: all that the message gives, and then what closes the turn.
  std::string target;
};

// Walks through one conversation, a message at a time.
class Transcript {
 public:
  // The arguments must outlive the transcript.
  Transcript(const ChatTemplate& chat_template, const OrderedJson& variables,
             const TurnFrame& frame)
      : template_(chat_template), variables_(variables), frame_(frame) {}

  void Append(OrderedJson message) { history_.push_back(std::move(message)); }

  // Renders the assistant's `message` as the next turn, without appending it. If the template cuts
  // the message's reasoning, the target has it all the same. It is an error if the template leaves
  // out the content or a tool call.
  absl::StatusOr<ServedTurn> Serve(const OrderedJson& message, RowFindings& findings);

  // Returns the prompt for the assistant's next turn.
  absl::StatusOr<std::string> Prompt() const { return RenderPrompt(history_); }

  // Returns the part of the next turn's prompt that follows the content of the assistant's turn
  // `turn`. It starts with whatever closes that turn.
  absl::StatusOr<std::string> PromptAfter(size_t turn) const;

  // Returns whether the content of turn `turn` has any effect on the next turn's prompt.
  bool ShowsContentOf(size_t turn) const;

 private:
  absl::StatusOr<std::string> RenderEndingWith(OrderedJson message);
  absl::StatusOr<std::string> RenderPrompt(const OrderedJson& messages) const;
  absl::StatusOr<std::string> RenderWithWholeContent(OrderedJson message);
  absl::Status CheckShowsCalls(OrderedJson message, const std::string& text);
  // Cuts the rendered `text` where the last turn's header ends, and sets `prefill` to the part of
  // the generation prompt that the text lacks.
  absl::StatusOr<ServedTurn> Cut(const std::string& text, std::string_view& prefill);

  const ChatTemplate& template_;
  const OrderedJson& variables_;
  const TurnFrame& frame_;
  OrderedJson history_ = OrderedJson::array();
};

}  // namespace keel
