#include "framework/input/chat/chat_encoder.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>

#include "framework/core/base/text.h"
#include "framework/input/chat/transcript.h"

namespace keel {
namespace {

using Value = ChatTemplate::Value;

// The tokens of a text, with their places in it.
struct TokenizedText {
  size_t size() const { return tokens.ids.size(); }
  size_t BeginOf(size_t token) const { return token == 0 ? 0 : tokens.ends[token - 1]; }

  // The first token that reaches beyond `offset`.
  size_t TokenAt(size_t offset) const {
    const auto ends_by_then = [&](size_t end) { return end <= offset; };
    return std::ranges::partition_point(tokens.ends, ends_by_then) - tokens.ends.begin();
  }

  // Whether a token has only white space from `offset` on.
  bool IsBlank(size_t token, size_t offset = 0) const {
    const size_t begin = std::max(offset, BeginOf(token));
    return absl::StripAsciiWhitespace(text.substr(begin, tokens.ends[token] - begin)).empty();
  }

  // A token that joins the end of a header to mere white space is the header's.
  size_t FirstTokenFrom(size_t offset) const {
    const size_t token = TokenAt(offset);
    return token < size() && BeginOf(token) < offset && IsBlank(token, offset) ? token + 1 : token;
  }

  // The first token that has more than white space from `offset` on.
  std::optional<size_t> NextWord(size_t offset) const {
    for (size_t token = TokenAt(offset); token < size(); ++token) {
      if (!IsBlank(token, offset)) return token;
    }
    return std::nullopt;
  }

  std::string_view text;
  Tokenizer::Located tokens;
};

absl::StatusOr<TokenizedText> Tokenize(const Transcript& transcript, const Tokenizer& tokenizer) {
  KEEL_ASSIGN_OR_RETURN(Tokenizer::Located tokens, tokenizer.EncodeWithEnds(transcript.text()));
  return TokenizedText{transcript.text(), std::move(tokens)};
}

// "<|end|>" or "[END]", and not the first piece of one that the tokenizer does not know.
bool IsWholeTag(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  return text.size() > 2 && ((text.starts_with('<') && text.ends_with('>')) ||
                             (text.starts_with('[') && text.ends_with(']')));
}

// What closes the answer in one exchange. Being last, it cannot be the next turn's header.
std::optional<TokenId> EndOfTurn(const ChatTemplate& chat_template, const Tokenizer& tokenizer) {
  const Value exchange = {{{"role", "user"}, {"content", "a"}},
                          {{"role", "assistant"}, {"content", "b"}}};
  const Value no_variables = Value::object();
  const auto transcript = Transcript::Render(chat_template, exchange, no_variables);
  if (!transcript.ok()) return std::nullopt;
  const std::optional<Transcript::Span> answer = transcript->Find(1);
  const absl::StatusOr<TokenizedText> text = Tokenize(*transcript, tokenizer);
  if (!answer || !text.ok()) return std::nullopt;
  const std::optional<size_t> closing = text->NextWord(answer->end);
  if (!closing) return std::nullopt;
  const TokenId id = text->tokens.ids[*closing];
  return IsWholeTag(tokenizer.Decode({&id, 1})) ? std::optional(id) : std::nullopt;
}

// Turns are scored in order, so `scored` ends with this one.
absl::Status ScoreTurn(const Transcript& transcript, size_t turn, const TokenizedText& text,
                       TokenSpan end_tokens, std::vector<uint8_t>& scored) {
  const std::optional<Transcript::Span> span = transcript.Find(turn);
  if (!span || text.FirstTokenFrom(span->begin) < scored.size()) {
    return InputError("cannot tell where it starts and ends in the chat template's text");
  }
  const std::vector<TokenId>& ids = text.tokens.ids;
  const std::optional<size_t> closing = text.NextWord(span->end);
  if (!closing || std::ranges::count(end_tokens, ids[*closing]) == 0) {
    return InputError("the chat template does not close it with an end token that the tokenizer ",
                      "has; it is followed by ", Quoted(text.text.substr(span->end)));
  }
  // Content that has been through a template may bring the end token with it.
  const size_t first = text.FirstTokenFrom(span->begin);
  size_t last = *closing;
  for (size_t token = last; token-- > first;) {
    if (ids[token] == ids[last]) {
      last = token;
    } else if (!text.IsBlank(token)) {
      break;
    }
  }
  scored.resize(first, 0);
  scored.resize(last + 1, 1);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<ChatEncoder>> ChatEncoder::Load(const fs::path& folder,
                                                               const Tokenizer& tokenizer) {
  if (folder.empty()) return InputError("there is no tokenizer folder; set data.tokenizer");
  KEEL_ASSIGN_OR_RETURN(std::unique_ptr<ChatTemplate> chat_template, ChatTemplate::Load(folder));
  return std::unique_ptr<ChatEncoder>(new ChatEncoder(std::move(chat_template), tokenizer));
}

ChatEncoder::ChatEncoder(std::unique_ptr<ChatTemplate> chat_template, const Tokenizer& tokenizer)
    : template_(std::move(chat_template)), tokenizer_(tokenizer) {
  for (const std::optional<TokenId> id :
       {EndOfTurn(*template_, tokenizer), tokenizer.end_token()}) {
    if (id) end_tokens_.push_back(*id);
  }
}

absl::StatusOr<MaskedTokens> ChatEncoder::Encode(const Conversation& conversation,
                                                 const Value& variables) const {
  const Value& messages = conversation.messages;
  KEEL_ASSIGN_OR_RETURN(const Transcript transcript,
                        Transcript::Render(*template_, messages, variables));
  KEEL_ASSIGN_OR_RETURN(TokenizedText text, Tokenize(transcript, tokenizer_));
  std::vector<uint8_t> scored;
  for (size_t turn = 0; turn < messages.size(); ++turn) {
    absl::Status status = transcript.CheckIsShown(turn);
    if (status.ok() && turn >= conversation.prompt_turns && IsAssistant(messages[turn])) {
      status = ScoreTurn(transcript, turn, text, end_tokens_, scored);
    }
    if (!status.ok()) {
      return WithContext(status,
                         absl::StrCat("turn ", turn + 1, " (", RoleOf(messages[turn]), ")"));
    }
  }
  text.tokens.ids.resize(scored.size());
  return MaskedTokens{std::move(text.tokens.ids), std::move(scored)};
}

}  // namespace keel
