// Tokenises a conversation so that each scored turn is trained as it will be served.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/chat/chat_template.h"
#include "framework/input/chat/conversation.h"
#include "framework/input/chat/findings.h"
#include "framework/input/chat/message_style.h"
#include "framework/input/chat/turn_frame.h"
#include "framework/input/tokenizer/tokenizer.h"

namespace keel {

// One sequence. Its last token is scored.
struct MaskedTokens {
  std::vector<TokenId> ids;
  std::vector<uint8_t> scored;  // 1 or 0 for each id.
  std::vector<double> weights;  // For each scored token, the weight of its turn.
};

// An encoder is immutable, so any number of threads may share one.
class ChatEncoder {
 public:
  struct Limits {
    // Whether the result must be a single sequence, as one side of a preference pair must.
    bool one_sequence = false;
    // Turns that start after this many tokens may be skipped. A sequence of the result is then
    // longer than this, so the caller still sees that the conversation does not fit.
    int64_t tokens = std::numeric_limits<int64_t>::max();
  };

  // `tokenizer` must outlive the encoder.
  ChatEncoder(std::unique_ptr<ChatTemplate> chat_template, const Tokenizer& tokenizer);

  // A scored turn follows the template's prompt for the turns before it, and is scored through its
  // end token. Scored turns share a sequence for as long as each one's prompt starts with the text
  // so far. Where the template rewrites that text, as by removing reasoning, a new sequence begins.
  absl::StatusOr<std::vector<MaskedTokens>> Encode(const Conversation& conversation, Limits limits,
                                                   RowFindings& findings) const;

  // Returns the template's prompt for an answer to the conversation. The token with which the
  // template ends such an answer goes into `findings`.
  absl::StatusOr<std::vector<TokenId>> EncodePrompt(const Conversation& conversation,
                                                    RowFindings& findings) const;

 private:
  absl::StatusOr<TurnFrame> FrameFor(const OrderedJson& variables) const {
    return variables.empty() ? usual_frame_ : TurnFrame::Of(*template_, variables);
  }

  std::unique_ptr<ChatTemplate> template_;
  const Tokenizer& tokenizer_;
  MessageStyle style_;
  absl::StatusOr<TurnFrame> usual_frame_;  // For a conversation without variables.
};

}  // namespace keel
