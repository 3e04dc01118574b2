#include "framework/input/data/rows/plain_text.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>

namespace keel {
namespace {

using Tokens = std::vector<TokenId>;

absl::StatusOr<Tokens> Tokenize(TokenSpan before, std::string_view context, const Field& field,
                                const Tokenizer& tokenizer, int64_t wanted) {
  KEEL_ASSIGN_OR_RETURN(const std::string_view text, AsText(field));
  absl::StatusOr<Tokens> tokens =
      context.empty() ? tokenizer.EncodeAfter(before, text, wanted)
                      : tokenizer.EncodeAfter(before, absl::StrCat(context, text), wanted);
  if (!tokens.ok()) return WithContext(tokens.status(), field.name);
  return tokens;
}

// Text that has been through a template may already start with the tokenizer's leading tokens.
void StripLeadingTokens(TokenSpan leading, Tokens& tokens) {
  const auto is_leading = [&](TokenId id) { return std::ranges::count(leading, id) > 0; };
  tokens.erase(tokens.begin(), std::ranges::find_if_not(tokens, is_leading));
}

// Such text may also end in end tokens, which templates often follow with a newline.
void EndOnce(TokenId end_token, const Tokenizer& tokenizer, Tokens& tokens) {
  size_t kept = tokens.size();
  for (size_t at = tokens.size(); at-- > 0;) {
    if (tokens[at] == end_token) {
      kept = at;
    } else if (!absl::StripAsciiWhitespace(tokenizer.Decode({&tokens[at], 1})).empty()) {
      break;
    }
  }
  tokens.resize(kept);
  tokens.push_back(end_token);
}

absl::Status MoveSharedTokensToPrompt(const RowParts& parts, OwnedExample& pair) {
  const Tokens& chosen = pair.responses[0];
  const Tokens& rejected = pair.responses[1];
  const std::string sides = absl::StrCat(parts.responses[0].name, " and ", parts.responses[1].name);
  if (chosen == rejected) return absl::OkStatus();  // The loader drops such a pair.
  // Each side keeps its end token.
  const auto shared_end =
      std::mismatch(chosen.begin(), chosen.end() - 1, rejected.begin(), rejected.end() - 1).first;
  const auto shared = shared_end - chosen.begin();
  if (shared == 0) {
    return InputError(sides, " have no start in common to serve as their prompt; if the row has ",
                      "a prompt, set data.prompt_key");
  }
  pair.prompt.insert(pair.prompt.end(), chosen.begin(), shared_end);
  for (Tokens& side : pair.responses) side.erase(side.begin(), side.begin() + shared);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<OwnedExample> EncodePlainText(const RowParts& parts, std::string_view context,
                                             const Tokenizer& tokenizer, TokenId end_token,
                                             int64_t wanted) {
  OwnedExample example;
  const TokenSpan leading = tokenizer.leading_tokens();
  if (parts.prompt) {
    KEEL_ASSIGN_OR_RETURN(example.prompt, Tokenize({}, context, *parts.prompt, tokenizer, wanted));
  }
  StripLeadingTokens(leading, example.prompt);
  const bool responses_open_the_text = example.prompt.empty();
  example.prompt.insert(example.prompt.begin(), leading.begin(), leading.end());
  for (const Field& field : parts.responses) {
    KEEL_ASSIGN_OR_RETURN(Tokens response,
                          Tokenize(responses_open_the_text ? TokenSpan() : example.prompt,
                                   parts.prompt ? "" : context, field, tokenizer, wanted));
    if (responses_open_the_text) StripLeadingTokens(leading, response);
    EndOnce(end_token, tokenizer, response);
    example.responses.push_back(std::move(response));
  }

  if (parts.is_document) {
    example.prompt.clear();
    // Left as a lone end token, an empty one has no target under any tokenizer.
    Tokens& document = example.responses[0];
    if (document.size() > 1) document.insert(document.begin(), leading.begin(), leading.end());
  } else if (!parts.prompt) {
    KEEL_RETURN_IF_ERROR(MoveSharedTokensToPrompt(parts, example));
  }
  return example;
}

}  // namespace keel
