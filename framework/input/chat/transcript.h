// A rendered conversation, and where the assistant speaks in it.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "framework/core/base/status.h"
#include "framework/input/chat/chat_template.h"

namespace keel {

// Templates trim, rewrite and move content, and a text may occur twice, so nothing is searched for.
// A turn is found by rendering again with a marker in its place: what stays the same is not its
// own.
class Transcript {
 public:
  using Value = ChatTemplate::Value;

  // In bytes of the text. It starts after the turn's header, and ends before what closes the turn.
  struct Span {
    size_t begin = 0;
    size_t end = 0;
  };

  // The arguments outlive the result.
  static absl::StatusOr<Transcript> Render(const ChatTemplate& chat_template, const Value& messages,
                                           const Value& variables);

  const std::string& text() const { return text_; }

  // Refuses a message, or its tool calls, that the template passes over.
  absl::Status CheckIsShown(size_t turn) const;

  // Gives none where the span of this assistant turn is not certain.
  std::optional<Span> Find(size_t turn) const;

 private:
  Transcript(const ChatTemplate& chat_template, const Value& messages, const Value& variables,
             std::string text);

  std::optional<Span> FindByMarker(size_t turn) const;
  std::optional<size_t> EndOfGenerationPrompt(size_t turn, const std::string& before_marker) const;
  std::optional<std::string> TryRender(const Value& messages, bool add_generation_prompt) const;
  Value FirstMessages(size_t count) const;

  const ChatTemplate& template_;
  const Value& messages_;
  const Value& variables_;
  std::string text_;
  std::string marker_;  // Not in the text.
};

}  // namespace keel
