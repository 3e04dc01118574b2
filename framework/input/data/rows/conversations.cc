#include "framework/input/data/rows/conversations.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include <absl/strings/ascii.h>

#include "framework/input/data/dialects/messages.h"

namespace keel {
namespace {

using TurnList = std::vector<Turn>;

bool IsSameTurn(const Turn& a, const Turn& b) {
  if (a.role != b.role || a.calls != b.calls) return false;
  if (!a.content.is_string()) return a.content == b.content;
  return absl::StripAsciiWhitespace(a.text()) == absl::StripAsciiWhitespace(b.text());
}

// Where the prompt ends in a response that repeats it, perhaps after a system turn or a history.
std::optional<size_t> EndOfRepeat(const TurnList& prompt, const TurnList& response) {
  if (prompt.empty()) return 0;
  // A response that starts with the assistant's turn repeats nothing, whatever a later turn says.
  if (response.empty() || (response[0].is_assistant() && !prompt[0].is_assistant())) {
    return std::nullopt;
  }
  const auto repeat = std::ranges::search(response, prompt, IsSameTurn);
  if (repeat.empty()) return std::nullopt;
  return repeat.end() - response.begin();
}

// A response that is only an answer gets its prompt from a response that is a whole conversation.
// This returns that prompt, or else the row's own.
TurnList PromptForBareAnswer(const TurnList& prompt, const TurnList& answer,
                             const std::vector<TurnList>& responses) {
  for (const TurnList& whole : responses) {
    if (whole.empty() || whole[0].is_assistant()) continue;
    const std::optional<size_t> after_prompt = EndOfRepeat(prompt, whole);
    if (!after_prompt) continue;
    // A response with questions of its own goes on from the row's prompt.
    if (!prompt.empty() && std::ranges::count(answer, "user", &Turn::role) > 0) {
      return {whole.begin(), whole.begin() + static_cast<ptrdiff_t>(*after_prompt)};
    }
    // One turn takes the place of the last answer, and several that of all since the user spoke.
    // Beside a prompt of the row's own, a turn is an answer to whatever the user last said.
    const auto is_replaced = [&](const Turn& turn) {
      return answer.size() == 1 && prompt.empty() ? turn.is_assistant() : turn.role != "user";
    };
    size_t end = whole.size();
    while (end > *after_prompt && is_replaced(whole[end - 1])) --end;
    if (end > 0) return {whole.begin(), whole.begin() + static_cast<ptrdiff_t>(end)};
  }
  return prompt;
}

absl::StatusOr<Conversation> Join(TurnList prompt, TurnList response, const std::string& name) {
  if (const std::optional<size_t> end = EndOfRepeat(prompt, response)) {
    return Conversation{std::move(response), *end};
  }
  if (!response.empty() && response[0].role == "system") {
    return InputError(name, " is a whole conversation, but the prompt is not in it");
  }
  if (!response.empty() && response[0].role == prompt.back().role) {
    return InputError("the prompt ends with a turn of the ", prompt.back().role, ", and ", name,
                      " starts with another");
  }
  const size_t prompt_turns = prompt.size();
  std::ranges::move(response, std::back_inserter(prompt));
  return Conversation{std::move(prompt), prompt_turns};
}

absl::Status MoveSharedTurnsToPrompt(const RowParts& parts, std::vector<Conversation>& pair) {
  const TurnList& chosen = pair[0].turns;
  const TurnList& rejected = pair[1].turns;
  // Keys such as a message's id or score differ between the sides, and do not make a turn differ.
  const auto [in_chosen, in_rejected] =
      std::ranges::mismatch(chosen, rejected, [](const Turn& a, const Turn& b) {
        return a.role == b.role && a.content == b.content && a.reasoning == b.reasoning &&
               a.calls == b.calls;
      });
  // A pair with equal sides is dropped later, when it has been tokenised.
  if (in_chosen == chosen.end() && in_rejected == rejected.end()) return absl::OkStatus();
  const size_t shared = in_chosen - chosen.begin();
  if (!parts.prompt && shared == 0 && !chosen.empty() && chosen[0].is_assistant()) {
    return InputError(parts.responses[0].name, " and ", parts.responses[1].name,
                      " have no start in common to serve as their prompt; if the row has ",
                      "a prompt, set data.prompt_key");
  }
  for (Conversation& side : pair) side.prompt_turns = std::max(side.prompt_turns, shared);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Conversation>> ConversationsOf(const Fields& row, const RowParts& parts,
                                                          bool is_pair) {
  TurnList prompt;
  if (parts.prompt) {
    KEEL_ASSIGN_OR_RETURN(prompt, ReadTurns(row, *parts.prompt, "user"));
    if (prompt.empty()) return InputError(parts.prompt->name, " has no messages");
  }
  std::vector<TurnList> responses;
  for (const Field& field : parts.responses) {
    KEEL_ASSIGN_OR_RETURN(responses.emplace_back(), ReadTurns(row, field, "assistant"));
  }
  std::vector<Conversation> conversations;
  for (size_t i = 0; i < responses.size(); ++i) {
    const TurnList& response = responses[i];
    const bool is_bare = !response.empty() && response[0].is_assistant();
    KEEL_ASSIGN_OR_RETURN(conversations.emplace_back(),
                          Join(is_bare ? PromptForBareAnswer(prompt, response, responses) : prompt,
                               response, parts.responses[i].name));
  }
  if (is_pair) KEEL_RETURN_IF_ERROR(MoveSharedTurnsToPrompt(parts, conversations));
  for (size_t i = 0; i < conversations.size(); ++i) {
    const TurnList& turns = conversations[i].turns;
    const auto after_prompt = std::span(turns).subspan(conversations[i].prompt_turns);
    if (std::ranges::any_of(after_prompt, &Turn::is_assistant)) continue;
    return InputError(parts.responses[i].name, " has no assistant turn to score",
                      is_pair ? " after the turns that both sides share" : "");
  }
  return conversations;
}

OwnedExample ExampleOf(std::span<const MaskedTokens> sequences) {
  const std::vector<TokenId>& first = sequences[0].ids;
  auto shared = std::ssize(first);
  for (const auto& [ids, scored, weights] : sequences) {
    shared = std::min({shared, std::ranges::find(scored, 1) - scored.begin(),
                       std::ranges::mismatch(ids, first).in1 - ids.begin()});
  }
  OwnedExample example = {.prompt = {first.begin(), first.begin() + shared}};
  bool all_scored = true;
  for (const auto& [ids, scored, weights] : sequences) {
    example.responses.emplace_back(ids.begin() + shared, ids.end());
    example.masks.emplace_back(scored.begin() + shared, scored.end());
    all_scored = all_scored && std::ranges::count(example.masks.back(), 0) == 0;
  }
  if (all_scored) example.masks.clear();
  return example;
}

}  // namespace keel
