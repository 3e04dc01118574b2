// Rows that go through a chat template.

#include <random>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/substitute.h>

#include "tests/framework/input/data/chat_fixture.h"

namespace keel {
namespace {

// Only the last turn keeps its reasoning, and it gets an empty block if it has none.
constexpr std::string_view kReasoning =
    R"({% for m in messages %}{{ m.role[0] }}:{% if m.role != 'assistant' %}{{ m.content }})"
    R"({% elif not loop.last %}{{ m.content.split('}')[-1] }})"
    R"({% elif '}' in m.content %}{{ m.content }}{% else %}{{ '{}' + m.content }}{% endif %})"
    R"(<e>{% endfor %}{% if add_generation_prompt %}a:{% endif %})";

// "u:hi" is the user's turn "hi".
std::string Turns(const std::vector<std::string>& turns) {
  const auto write = [](std::string* out, const std::string& turn) {
    const char* role = turn[0] == 'u'   ? "user"
                       : turn[0] == 'a' ? "assistant"
                       : turn[0] == 's' ? "system"
                                        : "tool";
    absl::SubstituteAndAppend(out, R"({"role": "$0", "content": "$1"})", role, turn.substr(2));
  };
  return absl::StrCat("[", absl::StrJoin(turns, ", ", write), "]");
}

std::string Messages(const std::vector<std::string>& turns) {
  return absl::Substitute(R"({"messages": $0})", Turns(turns));
}

std::string Pair(const std::vector<std::string>& chosen, const std::vector<std::string>& rejected,
                 std::string_view prompt = "null") {
  return absl::Substitute(R"({"prompt": $0, "chosen": $1, "rejected": $2})", prompt, Turns(chosen),
                          Turns(rejected));
}

class ChatPairTest : public ChatRowTest {
 protected:
  ChatPairTest() { ExpectPairs(); }
};

TEST_F(ChatRowTest, ASystemTurnAndTwoExchangesGiveTwoSpans) {
  const std::string row = Messages({"s:S", "u:1", "a:2", "u:3", "a:4", "u:5"});
  EXPECT_EQ(Show(row), "<s>s:S<e>\nu:1<e>\na:[2<e>]\nu:3<e>\na:[4<e>]");
  EXPECT_EQ(Must(Encode(row)).responses[0].front(), '2');
}

TEST_F(ChatRowTest, EveryShapeOfOneExchangeGivesTheSameTokens) {
  settings_.as_chat = true;
  for (const std::string& row : std::vector<std::string>{
           Messages({"u:q", "a:r"}), R"({"prompt": "q", "response": "r"})",
           R"({"instruction": "q", "input": "", "output": "r"})",
           R"({"prompt": [{"role": "user", "content": "q"}], "response": "r"})",
           R"({"prompt": [{"Role": "USER", "Content": [{"type": "text", "text": "q"}]}],
               "completion": [{"role": "assistant", "content": "r", "tool_calls": null}]})",
           R"({"conversations": [{"from": "human", "value": "q", "role": null},
                                 {"from": "gpt", "value": "r"}]})"}) {
    EXPECT_EQ(Show(row), "<s>u:q<e>\na:[r<e>]") << row;
    EXPECT_THAT(Must(Encode(row)).masks, testing::IsEmpty()) << row;
  }
}

TEST_F(ChatRowTest, MessagesInACellAreParsed) {
  all_text_ = true;
  const auto cell = [](const std::vector<std::string>& turns) {
    return absl::StrReplaceAll(Turns(turns), {{"\"", "\\\""}});
  };
  EXPECT_EQ(Show(absl::Substitute(R"({"messages": "$0"})", cell({"u:q", "a:r"}))),
            "<s>u:q<e>\na:[r<e>]");
  EXPECT_EQ(Show(absl::Substitute(R"({"prompt": "$0", "response": "r"})", cell({"u:q"}))),
            "<s>u:q<e>\na:[r<e>]");
}

TEST_F(ChatRowTest, TheAssistantsTurnsInAPromptAreNotScored) {
  rules_.responses = {settings_.responses};
  EXPECT_EQ(Show(absl::Substitute(R"({"prompt": $0, "responses": ["x", $1]})",
                                  Turns({"u:1", "a:2", "u:3"}), Turns({"a:y", "t:T", "a:z"}))),
            "<s>u:1<e>\na:2<e>\nu:3<e>\na:[x<e>] | "
            "<s>u:1<e>\na:2<e>\nu:3<e>\na:[y<e>]\nt:T<e>\na:[z<e>]");
}

TEST_F(ChatRowTest, ATurnHasOneScoredEndToken) {
  EXPECT_EQ(Show(Messages({"u:q", "a:r<e>", "u:q", R"(a:r<e>\n)"})),
            "<s>u:q<e>\na:[r<e>]<e>\nu:q<e>\na:[r<e>]");
  EXPECT_EQ(Show(Messages({"u:q", "a:"})), "<s>u:q<e>\na:[<e>]");
  UseTurn("m.content + '<e>\\n' + (eos_token if loop.last else '')");
  EXPECT_EQ(Show(Messages({"u:q", "a:r", "u:q", "a:r"})), "q<e>\n[r<e>]\nq<e>\n[r<e>]");
}

TEST_F(ChatRowTest, AHeaderIsNotScoredWhereThereIsNoGenerationPrompt) {
  UseTurn("m.role + ': ' + m.content | trim + ' ' + eos_token");
  EXPECT_EQ(Show(Messages({"u:assistant", "a: assistant "})),
            "user: assistant </s>assistant: [assistant </s>]");
}

TEST_F(ChatRowTest, ATurnFollowsTheWholeGenerationPrompt) {
  UseTemplate(absl::StrReplaceAll(kLetterTemplate, {{"%}a:{%", "%}a:<think>\n{%"}}));
  EXPECT_EQ(Show(Messages({"u:q", "a:<think>x</think>r"})),
            "<s>u:q<e>\na:<think>\n[x</think>r<e>]");
  EXPECT_EQ(Show(Messages({"u:q", "a:x</think>r"})), "<s>u:q<e>\na:<think>\n[x</think>r<e>]");
  EXPECT_EQ(Show(Messages({"u:q", "a:r"})), "<s>u:q<e>\na:<think>\n[\n</think>\n\nr<e>]");
  UseTemplate(absl::StrReplaceAll(kLetterTemplate, {{"%}a:{%", "%}a:<think></think>{%"}}));
  EXPECT_EQ(Show(Messages({"u:q", "a:r"})), "<s>u:q<e>\na:<think></think>[r<e>]");
  EXPECT_THAT(Encode(Messages({"u:q", "a:<think>x</think>r"})), IsRefused("switch thinking on"));
}

TEST_F(ChatRowTest, ReasoningInTheContentMovesToTheFieldThatTheTemplateReads) {
  UseTurn(
      "('<think>' ~ m.reasoning_content ~ '</think>' if m.role == 'assistant' else '') + "
      "m.content + '<e>'");
  EXPECT_EQ(Show(Messages({"u:q", "a:<think> x </think> r"})), "q<e><think>[x</think>r<e>]");
}

TEST_F(ChatRowTest, ATurnThatTheTemplateLaterRewritesIsASequenceOfItsOwn) {
  UseTemplate(kReasoning);
  EXPECT_EQ(Show(Messages({"u:1", "a:{x}2", "u:3", "a:{y}4"})),
            "u:1<e>a:[{x}2<e>] || u:1<e>a:2<e>u:3<e>a:[{y}4<e>]");
  EXPECT_THAT(findings_.remarks, testing::ElementsAre(testing::HasSubstr("several examples")));
  EXPECT_EQ(Show(Messages({"u:1", "a:2"})), "u:1<e>a:[{}2<e>]");
}

TEST_F(ChatRowTest, ReasoningThatTheTemplateCutsOrIgnoresStaysInTheTarget) {
  UseTurn("m.content.split('</think>')[-1] + '<e>'");
  EXPECT_EQ(Show(Messages({"u:q", "a:<think>x</think>r"})), "q<e>[<think>x</think>r<e>]");
  EXPECT_EQ(
      Show(R"({"prompt": "q", "response": {"role": "gpt", "content": "r", "thinking": "x"}})"),
      "q<e>[<think>\nx\n</think>\n\nr<e>]");
}

TEST_F(ChatRowTest, ASystemTextThatMovesToTheLastQuestionIsWhereItIsWhenServed) {
  UseTemplate(
      "{% for m in messages[1:] if messages[0].role == 'system' %}{% if m.role == 'user' %}("
      "{{ messages[0].content + '|' if loop.last }}{{ m.content }})"
      "{% else %} {{ m.content }}</s>{% endif %}{% endfor %}");
  EXPECT_EQ(Show(Messages({"s:S", "u:1", "a:2", "u:3", "a:4", "u:5"})),
            "(S|1)[ 2</s>] || (1) 2</s>(S|3)[ 4</s>]");
}

TEST_F(ChatRowTest, ACallMayEndInItsOwnTokenAndBothTokensAreRecorded) {
  UseTurn("m.tool_calls[0].name + '<u>' if m.tool_calls else m.content + '<e>'");
  EXPECT_EQ(Show(R"({"messages": [{"role": "user", "content": "q"},
      {"role": "assistant", "tool_calls": [{"name": "f"}]}, {"role": "tool", "content": "4"},
      {"role": "assistant", "content": "r"}]})"),
            "q<e>[f<u>]4<e>[r<e>]");
  EXPECT_THAT(findings_.end_tokens, testing::ElementsAre(kEnd + 1, kEnd + 2));
  EXPECT_THAT(Encode(R"({"prompt": "q", "response":
      {"role": "assistant", "tool_calls": [{"name": "f"}, {"name": "f"}]}})"),
              IsRefused("leaves out one of its tool calls"));
}

TEST_F(ChatRowTest, TextBesideACallIsNotMistakenForItsArguments) {
  UseTurn("(m.tool_calls | tojson if m.tool_calls else m.content) + '<e>'");
  EXPECT_THAT(Encode(R"({"prompt": "q", "response": {"role": "assistant", "content": "ok",
                         "tool_calls": [{"name": "f", "arguments": {"o": "k"}}]}})"),
              IsRefused("leaves out its content"));
}

TEST_F(ChatRowTest, ALongTurnThatIsLaterRewrittenLeavesRoomForTheNext) {
  UseTemplate(kReasoning);
  settings_.max_length = 30;
  const std::string long_turn = absl::StrCat("a:{", std::string(40, 'x'), "}2");
  EXPECT_EQ(Must(Load(Messages({"u:1", long_turn, "u:3", "a:4"}))).examples.size(), 2);
}

TEST_F(ChatRowTest, TurnsPastTheLengthLimitAreNeverRendered) {
  UseTurn("raise_exception('rendered') if m.content == 'far' else m.content + '<e>'");
  std::vector<std::string> turns(400, "a:r");
  turns.front() = "u:q";
  turns.emplace_back("a:far");
  settings_.max_length = 6;
  const LoadedData data = Must(Load(Messages(turns)));
  EXPECT_EQ(PartsOf(data.examples[0]), (Parts{{'q', kEnd + 1}, {'r', kEnd + 1, 'r', kEnd + 1}}));
  EXPECT_EQ(data.truncated_rows, 1);
}

TEST_F(ChatRowTest, AnotherTemplateMayReplaceTheTokenizersOwn) {
  rules_.chat_template = folder_.Write(
      "other.jinja", "{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}");
  EXPECT_EQ(Show(Messages({"u:q", "a:r"})), "q</s>[r</s>]");
}

TEST_F(ChatRowTest, ASpanThatIsNotCertainIsRefused) {
  UseTurn("m.content + m.content + '<e>'");
  EXPECT_THAT(Load(Messages({"u:q", "a:r"})),
              IsRefused(R"(rows.jsonl:1: "messages": turn 2 (assistant): cannot tell where)"));
  UseTurn("'<u>' + m.content");
  EXPECT_THAT(Encode(Messages({"u:q", "a:r", "u:q"})), IsRefused("turn 2", "does not close it"));
  UseTurn("m.content + '<unknown>'");
  EXPECT_THAT(Encode(Messages({"u:q", "a:r"})), IsRefused(R"(followed by "<unknown>")"));
}

TEST_F(ChatRowTest, WhatTheTemplateLeavesOutIsRefused) {
  EXPECT_THAT(Encode(R"({"messages": [{"role": "assistant", "tool_calls": [{"name": "f"}]}]})"),
              IsRefused("turn 1", "leaves out its tool calls"));
  UseTurn("'' if m.role == 'system' else m.content + '<e>'");
  EXPECT_THAT(Encode(Messages({"s:S", "u:q", "a:r"})), IsRefused("turn 1 (system)", "leaves out"));
}

TEST_F(ChatRowTest, ToolsReachTheTemplateAndCallsAreScored) {
  UseTemplate(
      "{{ tools | tojson }}{% for m in messages %}"
      "{% if m.role == 'tool' and 'tool_calls' not in messages[loop.index0 - 1] %}"
      "{{ raise_exception('no call') }}{% endif %}{{ m.role[0] }}:{{ m.content }}"
      "{% if 'tool_calls' in m %}{{ m.tool_calls[0].name }}(){% endif %}<e>{% endfor %}");
  constexpr std::string_view kRow = R"({"tools": $0, "messages": [
      {"role": "user", "content": "q", "tool_calls": []},
      {"role": "assistant", "content": null, "tool_calls": [{"name": "f"}]},
      {"role": "tool", "content": "4"}, {"role": "assistant", "content": "r"}]})";
  EXPECT_EQ(Show(absl::Substitute(kRow, R"([{"name": "f", "description": "d", "x": null}])")),
            R"([{"name": "f", "description": "d", "x": null}]u:q<e>a:[f()<e>]t:4<e>a:[r<e>])");
  EXPECT_THAT(Show(absl::Substitute(kRow, R"("[{\"z\": 1, \"a\": 2}]")")),
              testing::StartsWith(R"([{"z": 1, "a": 2}])"));
}

TEST_F(ChatRowTest, NumbersForTokensAreKeptForTheScoredOnes) {
  rules_.numbers = {{"w", Per::kToken}};
  const std::string row = absl::Substitute(R"({"messages": $0, "w": [1, 2, 3, 4, 5, 6, 7]})",
                                           Turns({"u:q", "a:x", "a:y"}));
  EXPECT_THAT(Must(Encode(row)).numbers[0].lists[0], testing::ElementsAre(1, 2, 6, 7));
}

TEST_F(ChatRowTest, BadMessagesAreNamed) {
  EXPECT_THAT(Encode(Messages({"u:q"})), IsRefused(R"("messages" has no assistant turn)"));
  EXPECT_THAT(Encode(Messages({})), IsRefused("no assistant turn"));
  EXPECT_THAT(Encode(Messages(std::vector<std::string>(65'537, "a:"))),
              IsRefused("65,536 messages"));
  EXPECT_THAT(Encode(R"({"messages": "hi"})"), IsRefused("must be a list of messages"));
  EXPECT_THAT(Encode(R"({"messages": [{"role": "asistant", "content": ""}]})"),
              IsRefused(R"("messages"[0]: the role "asistant")"));
  EXPECT_THAT(Encode(R"({"messages": [{"role": "user", "text": ""}]})"),
              IsRefused(R"(no key "content")", R"(the message has "role" and "text")"));
  EXPECT_THAT(Encode(R"({"messages": [{"role": "user", "content": [{"type": "image"}]}]})"),
              IsRefused("only text"));
  EXPECT_THAT(Encode(absl::Substitute(R"({"prompt": $0, "response": "r"})", Turns({"u:q", "a:"}))),
              IsRefused("the prompt ends with a turn of the assistant"));
}

TEST_F(ChatRowTest, OnlyChatNeedsATemplate) {
  fs::remove(folder_ / "model/chat_template.jinja");
  EXPECT_EQ(Show(R"({"prompt": "q", "response": "r"})"), "<s>q[r</s>]");
  EXPECT_THAT(findings_.remarks, testing::IsEmpty());
  EXPECT_THAT(Load(Messages({"u:q", "a:r"})), IsRefused(":1: ", "needs a chat template"));
}

TEST_F(ChatRowTest, ContentThatLooksLikeTheTemplateDoesNotMoveASpan) {
  const std::vector<std::string> pieces = {"a:", "u:", "<e>x", "<s>", " b", " ", "MARKER", "é"};
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 40; ++trial) {
    std::vector<std::string> turns(1 + random() % 5);
    std::string expected = "<s>";
    for (std::string& turn : turns) {
      std::string content;
      while (random() % 3 != 0) content += pieces[random() % pieces.size()];
      const bool last = &turn == &turns.back();
      const bool scored = last || random() % 2 == 0;
      turn = (scored ? "a:" : "u:") + content;
      absl::StrAppend(&expected, scored ? "a:[" : "u:", content, scored ? "<e>]" : "<e>",
                      last ? "" : "\n");
    }
    EXPECT_EQ(Show(Messages(turns)), expected);
  }
}

TEST_F(ChatPairTest, ThePromptAppearsOnceHoweverItIsGiven) {
  for (const std::string& row : std::vector<std::string>{
           Pair({"a:x"}, {"a:y"}, R"("q")"), Pair({"a:x"}, {"a:y"}, Turns({"u:q"})),
           Pair({"u:q", "a:x"}, {"u:q", "a:y"}), Pair({"u:q", "a:x"}, {"u:q", "a:y"}, R"("q ")"),
           Pair({"u:q", "a:x"}, {"u:q", "a:y"}, Turns({"u:q"})),
           R"({"conversations": [{"from": "human", "value": "q"}],
               "chosen": {"from": "gpt", "value": "x"}, "rejected": "y"})"}) {
    EXPECT_EQ(Show(row), "<s>u:q<e>\na:[x<e>] | <s>u:q<e>\na:[y<e>]") << row;
  }
  EXPECT_EQ(Show(Pair({"s:S", "u:q", "a:x"}, {"s:S", "u:q", "a:x"}, R"("q")")),
            "<s>s:S<e>\nu:q<e>\na:[x<e>] | <s>s:S<e>\nu:q<e>\na:[x<e>]");
  EXPECT_THAT(Encode(Pair({"u:q", "a:x"}, {"u:q", "a:y"}, R"("other")")),
              IsRefused(R"("chosen" starts with another)"));
}

TEST_F(ChatPairTest, AResponseStaysOneSequenceWhereTheTemplateRewritesItsTurns) {
  UseTemplate(kReasoning);
  EXPECT_EQ(Show(Pair({"a:{x}1", "u:2", "a:{y}3"}, {"a:{z}4"}, R"("q")")),
            "u:q<e>a:[{x}1<e>]u:2<e>a:[{y}3<e>] | u:q<e>a:[{z}4<e>]");
  EXPECT_THAT(findings_.remarks, testing::ElementsAre(testing::HasSubstr("stay one sequence")));
}

TEST_F(ChatPairTest, ABareAnswerReplacesTheLastAnswerOfTheOtherSide) {
  for (const char* prompt : {"null", R"("1")"}) {
    EXPECT_EQ(Show(Pair({"u:1", "a:2", "u:3", "a:x"}, {"a:y"}, prompt)),
              "<s>u:1<e>\na:2<e>\nu:3<e>\na:[x<e>] | <s>u:1<e>\na:2<e>\nu:3<e>\na:[y<e>]");
  }
}

TEST_F(ChatPairTest, SharedTurnsAreNotScored) {
  for (const char* prompt : {"null", R"("1")", R"("3")"}) {
    EXPECT_EQ(Show(Pair({"u:1", "a:2", "u:3", "a:x"}, {"u:1", "a:2", "u:3", "a:y"}, prompt)),
              "<s>u:1<e>\na:2<e>\nu:3<e>\na:[x<e>] | <s>u:1<e>\na:2<e>\nu:3<e>\na:[y<e>]");
  }
}

TEST_F(ChatPairTest, SidesThatDifferAtOnceLoseNothing) {
  EXPECT_EQ(Show(Pair({"u:1", "a:x"}, {"u:2", "a:y"})),
            "<s>u:1<e>\na:[x<e>] | <s>u:2<e>\na:[y<e>]");
}

TEST_F(ChatPairTest, SidesWithNothingToCompareAreRefused) {
  EXPECT_THAT(Load(Pair({"u:q", "a:x"}, {"u:q", "a:x"})), IsRefused("are the same"));
  EXPECT_THAT(Load(Pair({"u:q", "a:x"}, {"u:q", "a:x", "u:q", "a:y"})),
              IsRefused(R"(:1: "chosen" has no assistant turn to score after)"));
  EXPECT_THAT(Load(Pair({"u:q", "a:x"}, {})), IsRefused(R"(:1: "rejected" has no assistant turn)"));
  EXPECT_THAT(Load(Pair({"a:x"}, {"a:y"})), IsRefused(":1: ", "data.prompt_key"));
  settings_.as_chat = true;
  EXPECT_THAT(Load(R"({"chosen": "ax", "rejected": "ay"})"), IsRefused(":1: ", "data.prompt_key"));
}

TEST_F(ChatPairTest, AHeadersLastSpaceMayMergeWithOneSide) {
  UseTurn("m.role[0] + ': ' + m.content + '<e>'");
  const std::string row = Pair({"a:b"}, {"a:c"}, R"("q")");
  EXPECT_EQ(Show(row), "u: q<e>a:[ b<e>] | u: q<e>a: [c<e>]");
  EXPECT_EQ(Must(Encode(row)).responses[0].front(), kSpaceB);
}

}  // namespace
}  // namespace keel
