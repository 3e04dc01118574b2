#include "framework/input/chat/served_turn.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "framework/input/chat/reasoning.h"
#include "framework/input/tokenizer/unicode.h"

namespace keel {
namespace {

constexpr std::string_view kReasoningWrittenOut =
    "the chat template does not show an answer's reasoning, so Keel wrote it before the answer, "
    "between <think> and </think>";

absl::Status ReasoningIsSwitchedOff() {
  return InputError("it has reasoning, but the chat template's prompt leaves no room for any; the ",
                    "row's enable_thinking or chat_template_kwargs can switch thinking on");
}

OrderedJson MarkedTurn() { return {{"role", "assistant"}, {"content", kContentMarker}}; }

// The tag, such as "<think>", that `text` starts with, or "".
std::string_view OpeningTag(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  const size_t end = text.find('>');
  const bool is_tag = text.starts_with('<') && !text.starts_with("</") && end != text.npos;
  return is_tag ? text.substr(0, end + 1) : "";
}

// Whether `target` has all characters of `content`, in order. A template may change white space,
// add escapes, and put the tag that opens the reasoning into its generation prompt.
bool KeepsAllOf(std::string_view content, std::string_view target) {
  content = absl::StripLeadingAsciiWhitespace(content);
  content.remove_prefix(OpeningTag(content).size());
  if (absl::StrContains(target, content)) return true;
  while (!(content = WithoutLeadingSpace(content)).empty()) {
    const size_t size = FirstCharacter(content).size;
    const size_t at = target.find(content.substr(0, size));
    if (at == std::string_view::npos) return false;
    target.remove_prefix(at + size);
    content.remove_prefix(size);
  }
  return true;
}

// Makes `target` the right continuation of a prompt that ends in `prefill`.
absl::Status FollowPrefill(std::string_view prefill, std::string& target) {
  const std::string_view words = absl::StripAsciiWhitespace(prefill);
  const std::string_view space = prefill.substr(absl::StripTrailingAsciiWhitespace(prefill).size());
  const std::string_view tag = OpeningTag(words);
  std::string_view rest = words.empty() ? target : absl::StripLeadingAsciiWhitespace(target);
  if (absl::ConsumePrefix(&rest, words)) {
    target = std::string(absl::StripPrefix(rest, space));
  } else if (tag == words) {
    // The prompt opens a block of reasoning. An answer without reasoning must close it first.
    const std::string closing = absl::StrCat("</", tag.substr(1));
    if (absl::StrContains(target, closing)) return absl::OkStatus();
    target.insert(0, space == "\n" ? absl::StrCat("\n", closing, "\n\n") : closing);
  } else if (!tag.empty() && rest.starts_with(tag)) {
    return ReasoningIsSwitchedOff();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ServedTurn> Transcript::Serve(const OrderedJson& message, RowFindings& findings) {
  KEEL_ASSIGN_OR_RETURN(const std::string text, RenderEndingWith(message));
  KEEL_RETURN_IF_ERROR(CheckShowsCalls(message, text));
  std::string_view prefill;
  const auto& content = message.at("content").get_ref<const std::string&>();
  absl::StatusOr<ServedTurn> cut = Cut(text, prefill);
  const bool has_reasoning = message.contains("reasoning_content") || SplitReasoning(content);
  if (!cut.ok() && has_reasoning &&
      Cut(RenderEndingWith(MarkedTurn()).value_or(""), prefill).ok()) {
    return ReasoningIsSwitchedOff();
  }
  KEEL_ASSIGN_OR_RETURN(ServedTurn served, std::move(cut));
  // A call's arguments could hold the content's characters by chance.
  if (message.contains("tool_calls") && !absl::StripAsciiWhitespace(content).empty()) {
    KEEL_RETURN_IF_ERROR(RenderWithWholeContent(message).status());
  }
  if (!KeepsAllOf(content, served.target)) {
    KEEL_ASSIGN_OR_RETURN(const std::string whole, RenderWithWholeContent(message));
    KEEL_ASSIGN_OR_RETURN(served, Cut(whole, prefill));
  }
  const std::string reasoning = message.value("reasoning_content", "");
  OrderedJson bare = message;
  bare.erase("reasoning_content");
  if (!absl::StripAsciiWhitespace(reasoning).empty() &&
      RenderEndingWith(std::move(bare)).value_or("") == text) {
    served.target.insert(
        0, absl::StrCat(kReasoningStart, "\n", absl::StripAsciiWhitespace(reasoning), "\n",
                        kReasoningEnd, "\n\n"));
    findings.remarks.insert(kReasoningWrittenOut);
  }
  KEEL_RETURN_IF_ERROR(FollowPrefill(prefill, served.target));
  if (absl::StripTrailingAsciiWhitespace(served.prompt).ends_with(kReasoningEnd) &&
      SplitReasoning(served.target)) {
    return ReasoningIsSwitchedOff();
  }
  return served;
}

absl::StatusOr<ServedTurn> Transcript::Cut(const std::string& text, std::string_view& prefill) {
  prefill = "";
  // A template refuses to render some histories as a prompt, such as an empty one.
  const absl::StatusOr<std::string> prompt = RenderPrompt(history_);
  ServedTurn served;
  if (prompt.ok() && text.starts_with(*prompt)) {
    served = {*prompt, text.substr(prompt->size())};
  } else {
    // The template writes the earlier turns, or the header, differently once there is an answer.
    KEEL_ASSIGN_OR_RETURN(const std::string probe, RenderEndingWith(MarkedTurn()));
    const size_t at = probe.rfind(kContentMarker);
    const std::string before(absl::StripSuffix(probe.substr(0, at), frame_.lead));
    if (at == std::string::npos || !text.starts_with(before)) return CannotLocateTurn();
    served = {prompt.value_or(before), text.substr(before.size())};
    if (prompt.ok() && frame_.has_generation_prompt && prompt->ends_with(frame_.prefill)) {
      prefill = frame_.prefill;
    }
  }
  if (!frame_.has_generation_prompt && !absl::StripAsciiWhitespace(frame_.lead).empty()) {
    const auto header = std::ranges::mismatch(frame_.lead, served.target).in1 - frame_.lead.begin();
    served.prompt.append(served.target, 0, header);
    served.target.erase(0, header);
  }
  return served;
}

absl::StatusOr<std::string> Transcript::RenderWithWholeContent(OrderedJson message) {
  const std::string content = std::exchange(message["content"], kContentMarker);
  KEEL_ASSIGN_OR_RETURN(std::string text, RenderEndingWith(std::move(message)));
  const size_t at = text.rfind(kContentMarker);
  if (at == std::string::npos) return InputError("the chat template leaves out its content");
  return text.replace(at, kContentMarker.size(), content);
}

// Some templates show only the first call, so it is the last one that is taken away.
absl::Status Transcript::CheckShowsCalls(OrderedJson message, const std::string& text) {
  const auto calls = message.find("tool_calls");
  if (calls == message.end()) return absl::OkStatus();
  const bool several = calls->size() > 1;
  if (several) {
    calls->erase(calls->size() - 1);
  } else {
    message.erase(calls);
  }
  if (RenderEndingWith(std::move(message)).value_or("") != text) return absl::OkStatus();
  return InputError("the chat template leaves out ", several ? "one of " : "", "its tool calls");
}

absl::StatusOr<std::string> Transcript::PromptAfter(size_t turn) const {
  OrderedJson marked = history_;
  marked[turn] = MarkedTurn();
  KEEL_ASSIGN_OR_RETURN(const std::string prompt, RenderPrompt(marked));
  const size_t at = prompt.rfind(kContentMarker);
  if (at == std::string::npos) return CannotLocateTurn();
  return absl::StrCat(prompt.substr(at + kContentMarker.size()),
                      frame_.has_generation_prompt ? "" : frame_.lead);
}

bool Transcript::ShowsContentOf(size_t turn) const {
  OrderedJson marked = history_;
  marked[turn]["content"] = kContentMarker;
  return RenderPrompt(marked) != RenderPrompt(history_);
}

absl::StatusOr<std::string> Transcript::RenderEndingWith(OrderedJson message) {
  history_.push_back(std::move(message));
  absl::StatusOr<std::string> text = template_.Render(history_, false, variables_);
  history_.erase(history_.size() - 1);
  return text;
}

absl::StatusOr<std::string> Transcript::RenderPrompt(const OrderedJson& messages) const {
  absl::StatusOr<std::string> text = template_.Render(messages, true, variables_);
  if (!text.ok() || frame_.has_generation_prompt) return text;
  return std::string(absl::StripSuffix(*text, frame_.prefill));
}

}  // namespace keel
