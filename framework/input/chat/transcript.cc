#include "framework/input/chat/transcript.h"

#include <functional>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "framework/input/chat/conversation.h"

namespace keel {

absl::StatusOr<Transcript> Transcript::Render(const ChatTemplate& chat_template,
                                              const Value& messages, const Value& variables) {
  KEEL_ASSIGN_OR_RETURN(std::string text,
                        chat_template.Render(messages, /*add_generation_prompt=*/false, variables));
  return Transcript(chat_template, messages, variables, std::move(text));
}

Transcript::Transcript(const ChatTemplate& chat_template, const Value& messages,
                       const Value& variables, std::string text)
    : template_(chat_template),
      messages_(messages),
      variables_(variables),
      text_(std::move(text)),
      marker_(absl::StrCat("MARKER", std::hash<std::string>()(text_), "X")) {}

absl::Status Transcript::CheckIsShown(size_t turn) const {
  const Value& message = messages_[turn];
  const auto changes_nothing = [&](const auto& change) {
    Value changed = messages_;
    change(changed[turn]);
    return TryRender(changed, false) == text_;
  };
  if (!absl::StrContains(text_, absl::StripAsciiWhitespace(ContentOf(message))) &&
      changes_nothing([&](Value& changed) { changed["content"] = marker_; })) {
    return InputError("the chat template leaves out its content");
  }
  if (message.contains("tool_calls") &&
      changes_nothing([](Value& changed) { changed.erase("tool_calls"); })) {
    return InputError("the chat template leaves out its tool calls");
  }
  return absl::OkStatus();
}

std::optional<Transcript::Span> Transcript::Find(size_t turn) const {
  if (const std::optional<Span> span = FindByMarker(turn)) return span;
  // Later turns may depend on this one, as a tool's result does on its call. So leave them out.
  const Value so_far = FirstMessages(turn + 1);
  const absl::StatusOr<Transcript> shorter = Render(template_, so_far, variables_);
  if (!shorter.ok()) return std::nullopt;
  const std::optional<Span> span = shorter->FindByMarker(turn);
  if (!span || !text_.starts_with(shorter->text_.substr(0, span->end))) return std::nullopt;
  return span;
}

std::optional<Transcript::Span> Transcript::FindByMarker(size_t turn) const {
  Value marked = messages_;
  marked[turn] = {{"role", "assistant"}, {"content", marker_}};
  const std::string probe = TryRender(marked, false).value_or("");
  const size_t at = probe.find(marker_);
  if (at == std::string::npos) return std::nullopt;
  const std::string before = probe.substr(0, at);
  const std::string after = probe.substr(at + marker_.size());
  if (!text_.ends_with(after)) return std::nullopt;

  std::optional<size_t> begin = EndOfGenerationPrompt(turn, before);
  if (!begin && text_.starts_with(before)) begin = before.size();
  const size_t end = text_.size() - after.size();
  if (!begin || *begin > end) return std::nullopt;
  return Span{*begin, end};
}

// The model writes all that follows the generation prompt, also what a template puts before the
// content, such as an empty block of reasoning.
std::optional<size_t> Transcript::EndOfGenerationPrompt(size_t turn,
                                                        const std::string& before_marker) const {
  const Value earlier = FirstMessages(turn);
  const std::optional<std::string> prompt = TryRender(earlier, true);
  if (!prompt || !text_.starts_with(*prompt) || !before_marker.starts_with(*prompt)) {
    return std::nullopt;
  }
  // Under a template that has no generation prompt, what lies between is the header.
  const std::string between = before_marker.substr(prompt->size());
  if (!absl::StripAsciiWhitespace(between).empty() && TryRender(earlier, false) == prompt) {
    return std::nullopt;
  }
  return prompt->size();
}

std::optional<std::string> Transcript::TryRender(const Value& messages,
                                                 bool add_generation_prompt) const {
  absl::StatusOr<std::string> text = template_.Render(messages, add_generation_prompt, variables_);
  if (!text.ok()) return std::nullopt;
  return *std::move(text);
}

Transcript::Value Transcript::FirstMessages(size_t count) const {
  return Value::array_t(messages_.begin(), messages_.begin() + static_cast<ptrdiff_t>(count));
}

}  // namespace keel
