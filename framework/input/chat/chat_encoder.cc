#include "framework/input/chat/chat_encoder.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>

#include "framework/core/base/text.h"
#include "framework/input/chat/left_out.h"
#include "framework/input/chat/served_turn.h"
#include "framework/input/chat/tokenized_text.h"

namespace keel {
namespace {

constexpr std::string_view kSplitAtRewrite =
    "the chat template rewrites earlier turns, so the conversation became several examples. Each "
    "scored turn follows the prompt that it has when the model is served";
constexpr std::string_view kKeptAtRewrite =
    "the chat template rewrites earlier turns, but a response must stay one sequence. Its later "
    "turns follow the earlier ones as they were scored, and not as the template rewrites them";
constexpr std::string_view kTrailingTurns = "the turns after the last scored one are left out";

// The text of one sequence, before it is tokenised.
struct Draft {
  // In bytes of the text. The turn's end token starts at `closing`.
  struct ScoredSpan {
    size_t begin;
    size_t closing;
    double weight;
  };

  std::string text;
  std::vector<ScoredSpan> spans;
  size_t last_turn = 0;
};

// "<|end|>" or "[END]", and not the first piece of one that the tokenizer does not know.
bool IsWholeTag(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  return text.size() > 2 && ((text.starts_with('<') && text.ends_with('>')) ||
                             (text.starts_with('[') && text.ends_with(']')));
}

absl::Status InTurn(const absl::Status& status, const Conversation& conversation, size_t turn) {
  if (status.ok()) return status;
  return WithContext(status,
                     absl::StrCat("turn ", turn + 1, " (", conversation.turns[turn].role, ")"));
}

// Collects the scored turns of one conversation into sequences.
class SequenceBuilder {
 public:
  SequenceBuilder(const Tokenizer& tokenizer, const TurnFrame& frame, ChatEncoder::Limits limits,
                  RowFindings& findings)
      : tokenizer_(tokenizer), frame_(frame), limits_(limits), findings_(findings) {}

  absl::Status Add(ServedTurn served, size_t turn, double weight, const Transcript& transcript) {
    if (drafts_.empty()) drafts_.emplace_back();
    if (!served.prompt.starts_with(drafts_.back().text)) {
      findings_.remarks.insert(limits_.one_sequence ? kKeptAtRewrite : kSplitAtRewrite);
      if (limits_.one_sequence) {
        KEEL_ASSIGN_OR_RETURN(served.prompt, ContinueDraft(transcript));
      } else {
        drafts_.emplace_back();
      }
    }
    KEEL_ASSIGN_OR_RETURN(const auto closing, FindEndToken(served.target));
    Draft& draft = drafts_.back();
    const size_t begin = served.prompt.size();
    draft.text = std::move(served.prompt.append(served.target, 0, closing.second));
    draft.spans.push_back({begin, begin + closing.first, weight});
    draft.last_turn = turn;
    return absl::OkStatus();
  }

  // Whether the last turn's prompt alone is too long, as those of all later turns then are. A token
  // has at least one byte, so the tokens are only counted when there may be too many.
  absl::StatusOr<bool> IsOverLimit() {
    const Draft& draft = drafts_.back();
    const std::string_view text = std::string_view(draft.text).substr(0, draft.spans.back().begin);
    if (std::ssize(text) <= std::max(limits_.tokens, counted_bytes_ + counted_bytes_ / 4)) {
      return false;
    }
    counted_bytes_ = std::ssize(text);
    KEEL_ASSIGN_OR_RETURN(const std::vector<TokenId> ids, tokenizer_.Encode(text));
    return std::ssize(ids) > limits_.tokens;
  }

  std::vector<std::string_view> texts() const {
    std::vector<std::string_view> texts(drafts_.size());
    std::ranges::transform(drafts_, texts.begin(), &Draft::text);
    return texts;
  }

  absl::StatusOr<std::vector<MaskedTokens>> Tokenize() const {
    std::vector<MaskedTokens> sequences;
    for (const Draft& draft : drafts_) {
      KEEL_ASSIGN_OR_RETURN(TokenizedText text, TokenizedText::Of(draft.text, tokenizer_));
      MaskedTokens& sequence = sequences.emplace_back();
      for (const Draft::ScoredSpan& span : draft.spans) {
        KEEL_RETURN_IF_ERROR(Score(span, text, sequence));
      }
      sequence.ids = std::move(text.tokens.ids);
      sequence.ids.resize(sequence.scored.size());
    }
    return sequences;
  }

 private:
  // Returns the byte range of the token that ends `target`. A tool call may end in another token
  // than an answer does.
  absl::StatusOr<std::pair<size_t, size_t>> FindEndToken(std::string_view target) const {
    const bool usual = target.ends_with(frame_.closing);
    const size_t start = usual ? target.size() - frame_.closing.size() : 0;
    KEEL_ASSIGN_OR_RETURN(const auto tail, TokenizedText::Of(target.substr(start), tokenizer_));
    if (const std::optional<size_t> token = usual ? tail.NextWord(0) : tail.LastWord()) {
      const TokenId id = tail.tokens.ids[*token];
      if (id == tokenizer_.end_token() || IsWholeTag(tokenizer_.Decode({&id, 1}))) {
        return std::pair(start + tail.BeginOf(*token), start + tail.tokens.ends[*token]);
      }
    }
    return InputError("the chat template does not close it with an end token that the tokenizer ",
                      "has; it is followed by ", Quoted(frame_.closing),
                      ". data.added_tokens gives the tokenizer a new token");
  }

  // Returns the next turn's prompt as the draft's text plus the turns that came since.
  absl::StatusOr<std::string> ContinueDraft(const Transcript& transcript) const {
    const Draft& draft = drafts_.back();
    KEEL_ASSIGN_OR_RETURN(const std::string after, transcript.PromptAfter(draft.last_turn));
    KEEL_ASSIGN_OR_RETURN(const auto text, TokenizedText::Of(after, tokenizer_));
    const std::optional<size_t> end_token = text.NextWord(0);  // The draft has its own.
    if (!end_token) return CannotLocateTurn();
    return draft.text + after.substr(text.tokens.ends[*end_token]);
  }

  // Turns are scored in order, so `sequence` ends with this one.
  absl::Status Score(const Draft::ScoredSpan& span, const TokenizedText& text,
                     MaskedTokens& sequence) const {
    const std::vector<TokenId>& ids = text.tokens.ids;
    const size_t first = text.FirstTokenFrom(span.begin);
    const std::optional<size_t> closing = text.NextWord(span.closing);
    if (!closing || first < sequence.scored.size() || first > *closing) return CannotLocateTurn();
    // Content that has been through a template may bring the end token with it.
    size_t last = *closing;
    for (size_t token = last; token-- > first;) {
      if (ids[token] == ids[last]) {
        last = token;
      } else if (!text.IsBlank(token)) {
        break;
      }
    }
    sequence.scored.resize(first, 0);
    sequence.scored.resize(last + 1, 1);
    // Nothing predicts a sequence's very first token, so it is not scored after all.
    sequence.weights.insert(sequence.weights.end(), last + 1 - std::max<size_t>(first, 1),
                            span.weight);
    findings_.end_tokens.insert(ids[last]);
    return absl::OkStatus();
  }

  const Tokenizer& tokenizer_;
  const TurnFrame& frame_;
  ChatEncoder::Limits limits_;
  RowFindings& findings_;
  std::vector<Draft> drafts_;
  int64_t counted_bytes_ = 0;
};

}  // namespace

ChatEncoder::ChatEncoder(std::unique_ptr<ChatTemplate> chat_template, const Tokenizer& tokenizer)
    : template_(std::move(chat_template)),
      tokenizer_(tokenizer),
      style_(*template_),
      usual_frame_(TurnFrame::Of(*template_, OrderedJson::object())) {}

absl::StatusOr<std::vector<MaskedTokens>> ChatEncoder::Encode(const Conversation& conversation,
                                                              Limits limits,
                                                              RowFindings& findings) const {
  const OrderedJson& variables = conversation.variables;
  size_t count = conversation.CountThroughLastScored();
  KEEL_CHECK(count > 0);
  if (count < conversation.turns.size()) findings.remarks.insert(kTrailingTurns);
  const absl::StatusOr<TurnFrame> frame = FrameFor(variables);
  KEEL_RETURN_IF_ERROR(InTurn(frame.status(), conversation, count - 1));

  Transcript transcript(*template_, variables, *frame);
  SequenceBuilder builder(tokenizer_, *frame, limits, findings);
  for (size_t turn = 0; turn < count; ++turn) {
    OrderedJson message = style_.MessageOf(conversation.turns[turn]);
    if (conversation.IsScored(turn)) {
      const auto score = [&]() -> absl::Status {
        KEEL_ASSIGN_OR_RETURN(ServedTurn served, transcript.Serve(message, findings));
        return builder.Add(std::move(served), turn, conversation.turns[turn].weight, transcript);
      };
      KEEL_RETURN_IF_ERROR(InTurn(score(), conversation, turn));
      if (turn + 1 == count) break;
      KEEL_ASSIGN_OR_RETURN(const bool over_limit, builder.IsOverLimit());
      if (over_limit) {
        count = turn + 1;
        break;
      }
    }
    transcript.Append(std::move(message));
  }

  LeftOut left_out(*template_, builder.texts(), findings);
  left_out.CheckVariables(variables);
  for (size_t turn = 0; turn < count; ++turn) {
    KEEL_RETURN_IF_ERROR(
        InTurn(left_out.CheckTurn(conversation, turn, transcript), conversation, turn));
  }
  return builder.Tokenize();
}

absl::StatusOr<std::vector<TokenId>> ChatEncoder::EncodePrompt(const Conversation& conversation,
                                                               RowFindings& findings) const {
  KEEL_ASSIGN_OR_RETURN(const TurnFrame frame, FrameFor(conversation.variables));
  Transcript transcript(*template_, conversation.variables, frame);
  for (const Turn& turn : conversation.turns) transcript.Append(style_.MessageOf(turn));
  KEEL_ASSIGN_OR_RETURN(const std::string text, transcript.Prompt());
  LeftOut left_out(*template_, {text}, findings);
  left_out.CheckVariables(conversation.variables);
  for (size_t turn = 0; turn < conversation.turns.size(); ++turn) {
    KEEL_RETURN_IF_ERROR(
        InTurn(left_out.CheckTurn(conversation, turn, transcript), conversation, turn));
  }

  KEEL_ASSIGN_OR_RETURN(const auto closing, TokenizedText::Of(frame.closing, tokenizer_));
  if (const std::optional<size_t> token = closing.NextWord(0)) {
    const TokenId id = closing.tokens.ids[*token];
    if (IsWholeTag(tokenizer_.Decode({&id, 1}))) findings.end_tokens.insert(id);
  }
  return tokenizer_.Encode(text);
}

}  // namespace keel
