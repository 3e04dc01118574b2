#include "framework/input/chat/turn_frame.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

namespace keel {
namespace {

// The length of the header that both texts start with. It never ends inside a tag or a character:
// "<think>" and "</think>" have nothing in common.
size_t HeaderSize(std::string_view prompt, std::string_view turn) {
  size_t size = std::ranges::mismatch(prompt, turn).in1 - prompt.begin();
  if (size == prompt.size()) return size;
  const size_t bracket = prompt.substr(0, size).find_last_of("<>");
  if (bracket != std::string_view::npos && prompt[bracket] == '<') return bracket;
  while (size > 0 && (prompt[size] & 0xC0) == 0x80) --size;
  return size;
}

absl::StatusOr<TurnFrame> FrameAfter(OrderedJson messages, const ChatTemplate& chat_template,
                                     const OrderedJson& variables) {
  constexpr std::string_view kQuestion = "KEEL7QUESTION3MARKER9";
  const auto render = [&](bool add_generation_prompt) -> absl::StatusOr<std::string> {
    KEEL_ASSIGN_OR_RETURN(const std::string text,
                          chat_template.Render(messages, add_generation_prompt, variables));
    const size_t at = text.rfind(kQuestion);
    if (at == std::string::npos) return CannotLocateTurn();
    return text.substr(at + kQuestion.size());
  };
  messages.push_back({{"role", "user"}, {"content", kQuestion}});
  KEEL_ASSIGN_OR_RETURN(const std::string prompt, render(true));
  const bool has_generation_prompt = render(false).value_or("") != prompt;
  messages.push_back({{"role", "assistant"}, {"content", kContentMarker}});
  KEEL_ASSIGN_OR_RETURN(const std::string turn, render(false));

  const size_t at = turn.find(kContentMarker);
  if (at == std::string::npos) return InputError("the chat template leaves out its content");
  if (at != turn.rfind(kContentMarker)) return CannotLocateTurn();
  const size_t header = HeaderSize(prompt, std::string_view(turn).substr(0, at));
  return TurnFrame{.prefill = prompt.substr(header),
                   .lead = turn.substr(header, at - header),
                   .closing = turn.substr(at + kContentMarker.size()),
                   .has_generation_prompt = has_generation_prompt};
}

}  // namespace

absl::StatusOr<TurnFrame> TurnFrame::Of(const ChatTemplate& chat_template,
                                        const OrderedJson& variables) {
  OrderedJson opening = OrderedJson::array();
  absl::StatusOr<TurnFrame> frame = FrameAfter(opening, chat_template, variables);
  if (frame.ok()) return frame;
  // Some templates insist on a system turn.
  opening.push_back({{"role", "system"}, {"content", "s"}});
  absl::StatusOr<TurnFrame> with_system = FrameAfter(opening, chat_template, variables);
  return with_system.ok() ? with_system : frame;
}

absl::Status CannotLocateTurn() {
  return InputError("cannot tell where it starts and ends in the chat template's text");
}

}  // namespace keel
