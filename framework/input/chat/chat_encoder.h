// From a conversation to its tokens, of which the assistant's are scored.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/chat/chat_template.h"
#include "framework/input/chat/conversation.h"
#include "framework/input/tokenizer/tokenizer.h"

namespace keel {

struct MaskedTokens {
  std::vector<TokenId> ids;
  std::vector<uint8_t> scored;  // 1 or 0 for each id.
};

// Immutable once loaded: any number of threads may use one.
class ChatEncoder {
 public:
  // `tokenizer` is that of `folder`, and outlives the result.
  static absl::StatusOr<std::unique_ptr<ChatEncoder>> Load(const fs::path& folder,
                                                           const Tokenizer& tokenizer);

  // The tokens of the whole rendered conversation, up to the last that is scored. Those are the
  // content and the one end token of each assistant turn after the prompt.
  absl::StatusOr<MaskedTokens> Encode(const Conversation& conversation,
                                      const ChatTemplate::Value& variables) const;

 private:
  ChatEncoder(std::unique_ptr<ChatTemplate> chat_template, const Tokenizer& tokenizer);

  std::unique_ptr<ChatTemplate> template_;
  const Tokenizer& tokenizer_;
  std::vector<TokenId> end_tokens_;  // Those that may close a turn.
};

}  // namespace keel
