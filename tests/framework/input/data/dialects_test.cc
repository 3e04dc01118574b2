// Each dialect's rows. The expected texts follow from kToolTemplate by hand.

#include "framework/input/data/inspect.h"
#include "tests/framework/input/data/chat_fixture.h"

namespace keel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class DialectTest : public ChatRowTest {
 protected:
  DialectTest() { UseTemplate(kToolTemplate); }
};

TEST_F(DialectTest, EverySpellingOfOneToolCallGivesTheSameTokens) {
  for (
      const char* row :
      {// OpenAI, with the arguments in a string.
       R"({"tools": [{"type": "function", "function": {"name": "f", "z": 1, "b": null}}],
               "messages": [{"role": "user", "content": "q"},
                 {"role": "assistant", "tool_calls": [{"type": "function", "function":
                   {"name": "f", "arguments": "{\"y\":1,\"x\":null}"}}]},
                 {"role": "tool", "content": {"c": 2, "a": 3}},
                 {"role": "assistant", "content": "r"}]})",
       // OpenAI's older format.
       R"({"functions": [{"name": "f", "z": 1, "b": null}],
               "messages": [{"role": "user", "content": "q"},
                 {"role": "assistant", "content": null,
                  "function_call": {"name": "f", "arguments": {"y": 1, "x": null}}},
                 {"role": "function", "content": "{\"c\": 2, \"a\": 3}"},
                 {"role": "assistant", "content": "r"}]})",
       // LLaMA-Factory's ShareGPT.
       R"({"tools": "[{\"type\": \"function\", \"function\": {\"name\": \"f\", \"z\": 1, \"b\": null}}]",
               "conversations": [{"from": "human", "value": "q"},
                 {"from": "function_call",
                  "value": "{\"name\": \"f\", \"arguments\": {\"y\": 1, \"x\": null}}"},
                 {"from": "observation", "value": {"c": 2, "a": 3}},
                 {"from": "gpt", "value": "r"}]})",
       // LLaMA-Factory's typed parts.
       R"({"functions": "[{\"name\": \"f\", \"z\": 1, \"b\": null}]",
               "messages": [{"role": "user", "content": [{"type": "text", "value": "q"}]},
                 {"role": "assistant", "loss_weight": 1.0, "content": [{"type": "tool_call",
                  "value": "{\"name\": \"f\", \"arguments\": {\"y\": 1, \"x\": null}}"}]},
                 {"role": "tool", "content": [{"type": "text", "value": "{\"c\": 2, \"a\": 3}"}]},
                 {"role": "assistant", "content": ["r"]}]})",
       // ms-swift, whose call joins the empty message before it.
       R"({"functions": {"name": "f", "z": 1, "b": null},
               "messages": [{"role": "user", "content": "q"}, {"role": "assistant", "content": ""},
                 {"role": "tool_call", "content": {"name": "f", "arguments": {"y": 1, "x": null}}},
                 {"role": "tool_response", "content": {"c": 2, "a": 3}},
                 {"role": "assistant", "content": "r"}]})",
       // Calls in a string, as Parquet files have them, and without the key "function".
       R"({"functions": {"name": "f", "z": 1, "b": null},
               "messages": [{"role": "user", "content": "q"}, {"role": "assistant",
                  "tool_calls": "[{\"name\": \"f\", \"arguments\": {\"y\": 1, \"x\": null}}]"},
                 {"role": "tool", "content": {"c": 2, "a": 3}},
                 {"role": "assistant", "content": "r"}]})"}) {
    EXPECT_EQ(Show(row), R"([{"type": "function", "function": {"name": "f", "z": 1, "b": null}}])"
                         R"(u:q<e>a:[f{"y": 1, "x": null}<e>]t:{"c": 2, "a": 3}<e>a:[r<e>])")
        << row;
    EXPECT_THAT(findings_.unused_keys, IsEmpty()) << row;
  }
}

TEST_F(DialectTest, ATemplateThatJoinsTextsGetsArgumentsAndResultsAsText) {
  UseTurn(
      "m.content + (m.tool_calls[0].function.name + m.tool_calls[0].function.arguments "
      "if m.tool_calls else '') + '<e>'");
  EXPECT_EQ(Show(R"({"messages": [{"role": "user", "content": "q"},
      {"role": "function_call", "content": {"name": "f", "arguments": {"y": 1}}},
      {"role": "tool", "content": {"c": [2]}}, {"role": "assistant", "content": "r"}]})"),
            R"(q<e>[f{"y": 1}<e>]{"c": [2]}<e>[r<e>])");
}

TEST_F(DialectTest, ATemplateWithItsOwnNotationForArgumentsGetsAnObject) {
  UseTemplate(
      "{% for m in messages %}{{ m.content }}{% for c in m.tool_calls or [] %}{{ c.function.name }}"
      "{% set a = c.function.arguments %}{% if a is string %}{{ a }}{% else %}"
      "{% for k in a %} {{ k }}={{ a[k] }}{% endfor %}{% endif %}{% endfor %}<e>{% endfor %}");
  EXPECT_EQ(Show(R"({"prompt": "q", "response": {"role": "assistant",
                     "function_call": {"name": "f", "arguments": "{\"y\": 1}"}}})"),
            "q<e>[f y=1<e>]");
}

TEST_F(DialectTest, EverySpellingOfReasoningAndOfAnUnscoredTurn) {
  const auto row = [](std::string_view first, std::string_view second) {
    return absl::StrCat(R"({"messages": [{"role": "user", "content": "1"},)",
                        R"({"role": "assistant", "content": "2", )", first,
                        R"(}, {"role": "user", "content": "3"}, {"role": "assistant", )", second,
                        "}]}");
  };
  for (const char* mark : {R"("weight": 0)", R"("loss": false)", R"("loss_scale": 0.0)",
                           R"("loss_weight": 0)", R"("loss_mask": 0)", R"("train": false)"}) {
    for (const char* answer :
         {R"("content": "4", "reasoning_content": "x")", R"("content": "4", "thinking": "x")",
          R"("content": [{"type": "reasoning", "text": "x"}, {"type": "text", "text": "4"}])",
          R"("content": [{"type": "thinking", "thinking": "x"}, {"text": "4"}])"}) {
      EXPECT_EQ(Show(row(mark, answer)), "u:1<e>a:2<e>u:3<e>a:[(x)4<e>]") << mark << answer;
    }
  }
  EXPECT_THAT(Load(row(R"("weight": 0)", R"("content": "4", "weight": 0)")),
              IsRefused("every token is marked as not scored"));
  EXPECT_THAT(Encode(row(R"("weight": "no")", R"("content": "4")")), IsRefused("true, false or"));
  EXPECT_THAT(Encode(row(R"("train_detail": [{}])", R"("content": "4")")), IsRefused("whole"));

  const std::string weighted = row(R"("weight": 0.5)", R"("content": "4", "loss_scale": 2)");
  EXPECT_THAT(Encode(weighted), IsRefused("the weight 0.5", "loss.token_weight_key"));
  rules_.numbers = {{"weight", Per::kToken}};
  EXPECT_THAT(Must(Encode(weighted)).numbers[0].lists[0], ElementsAre(0.5, 0.5, 2, 2));
}

TEST_F(DialectTest, ASystemTextAndAHistoryComeBeforeAnyPrompt) {
  const auto row = [](std::string_view rest) {
    return absl::StrCat(R"({"system": "S", "history": [["1", "2"]], )", rest, "}");
  };
  EXPECT_EQ(Show(row(R"("prompt": "3", "response": "4")")), "<s>S\n\n1\n\n2\n\n3[4</s>]");
  EXPECT_THAT(findings_.remarks, ElementsAre(HasSubstr("data.as_chat")));
  settings_.as_chat = true;
  for (const char* rest :
       {R"("prompt": "3", "response": "4")", R"("query": "3", "response": "4")",
        R"("instruction": "3", "output": "4")", R"("instruction": "3", "response": "4")",
        R"("messages": [{"role": "user", "content": "3"}], "response": "4")",
        R"("conversations": [{"from": "human", "value": "3"}, {"from": "gpt", "value": "4"}])"}) {
    EXPECT_EQ(Show(row(rest)), "s:S<e>u:1<e>a:2<e>u:3<e>a:[4<e>]") << rest;
    EXPECT_THAT(findings_.unused_keys, IsEmpty()) << rest;
  }
}

TEST_F(DialectTest, AnInstructionThatIsNamedAsThePromptKeepsItsInput) {
  settings_.as_chat = true;
  settings_.prompt.key = "instruction";
  EXPECT_EQ(Show(R"({"instruction": "i", "input": "n", "response": "r"})"), "u:i\n\nn<e>a:[r<e>]");
}

TEST_F(DialectTest, AColumnSwitchesThinkingOff) {
  settings_.as_chat = true;
  EXPECT_EQ(Show(R"({"prompt": "q", "response": "r", "enable_thinking": false})"),
            "u:q<e>a:()[r<e>]");
}

TEST_F(DialectTest, BothSidesOfEveryKindOfPairFollowThePrompt) {
  ExpectPairs();
  for (const char* row : {
           R"({"tools": [{"n": 1}], "rejected_response": "y", "messages":
               [{"role": "user", "content": "q"}, {"role": "assistant", "content": "x"}]})",
           R"({"input": {"tools": [{"n": 1}], "messages": [{"role": "user", "content": "q"}]},
               "preferred_output": [{"role": "assistant", "content": "x"}],
               "non_preferred_output": [{"role": "assistant", "content": "y"}]})",
           R"({"tools": [{"n": 1}], "query": "q", "response": "x",
               "rejected_response": {"role": "assistant", "content": "y"}})"}) {
    EXPECT_EQ(Show(row), R"([{"n": 1}]u:q<e>a:[x<e>] | [{"n": 1}]u:q<e>a:[y<e>])") << row;
    EXPECT_THAT(findings_.unused_keys, IsEmpty()) << row;
  }
  settings_.prompt.key = "data.turns";
  EXPECT_EQ(Show(R"({"data": {"system": "S", "turns": [{"role": "user", "content": "q"}], "n": 1},
                     "chosen": "x", "rejected": "y"})"),
            "s:S<e>u:q<e>a:[x<e>] | s:S<e>u:q<e>a:[y<e>]");
  EXPECT_THAT(findings_.unused_keys, ElementsAre("data.n"));
}

TEST_F(DialectTest, IdsAndSegmentsBringTheirOwnMask) {
  Must(LoadTokenizer());
  for (const char* row :
       {R"({"input_ids": [0, 97, 99, 100, 101, 102], "attention_mask": [0, 1, 1, 1, 1, 1],
            "labels": [-100, -100, 99, -100, 101, -100]})",
        R"({"input_ids": [97, 99, 100, 101], "assistant_masks": [0, 1, 0, 1]})",
        R"({"segments": [{"text": "a", "label": false}, {"text": "c", "label": true},
                         {"text": "d", "label": false}, {"text": "e", "label": true}]})"}) {
    EXPECT_EQ(Show(row), "a[c]d[e]") << row;
  }
  EXPECT_TRUE(Must(Encode(R"({"input_ids": [1, 2, 3]})")).is_document);
  EXPECT_THAT(Encode(R"({"input_ids": [1, 2], "labels": [2, -100]})"), IsRefused("Do not shift"));
  EXPECT_THAT(Encode(R"({"input_ids": [1, 2], "labels": [1]})"), IsRefused("each of the 2"));
}

TEST_F(DialectTest, TheSpecialTokenThatEndsAScoredPieceIsAnEndToken) {
  all_text_ = true;
  EXPECT_EQ(Show(R"({"segments": "[{\"text\": \"a<u>\", \"label\": false}, )"
                 R"({\"text\": \"c<e> \", \"label\": true}]"})"),
            "a<u>[c<e> ]");
  EXPECT_THAT(findings_.end_tokens, ElementsAre(kEnd + 1));
}

TEST_F(DialectTest, FillersAndKeysOfAnotherMeaningDoNoHarm) {
  EXPECT_EQ(Show(R"({"tools": ["f"], "prompt": "q", "response":
                     {"role": "assistant", "content": "r", "function_call": {"name": null}}})"),
            R"(["f"]u:q<e>a:[r<e>])");
  EXPECT_EQ(Show(R"({"response": "r", "prompt": [{"role": "user", "content": "q"},
                     {"role": "tool", "content": [{"type": "output_text", "text": "4"}]}]})"),
            "u:q<e>t:4<e>a:[r<e>]");
  EXPECT_EQ(Show(R"({"text": "a", "input_ids": [1, 2], "labels": 1})"), "<s>[a</s>]");
  all_text_ = true;
  EXPECT_EQ(Show(R"({"prompt": "q", "completion": ""})"), "<s>q[</s>]");
}

TEST_F(DialectTest, AResultIsNeverWrittenInPythonsNotation) {
  UseTurn("m.content ~ '<e>'");
  EXPECT_EQ(Show(R"({"response": "r", "prompt": {"role": "tool", "content": {"ok": true}}})"),
            R"({"ok": true}<e>[r<e>])");
}

TEST_F(DialectTest, ImagesAreRefusedWhereverTheyAre) {
  for (const char* row :
       {R"({"prompt": "q", "response": "r", "images": ["a.png"]})",
        R"({"response": "r", "prompt": [{"role": "user", "content": "q", "image": "a.png"}]})",
        R"({"response": "r", "prompt": [{"role": "user", "content":
            [{"type": "image_url", "text": "q"}]}]})"}) {
    EXPECT_THAT(Encode(row), IsRefused("image", "only")) << row;
  }
  EXPECT_EQ(Show(R"({"prompt": "q", "response": "r", "images": []})"), "<s>q[r</s>]");
}

TEST_F(DialectTest, UnusedKeysAreCountedAndTheCacheRemembersThem) {
  UseTemplate(kLetterTemplate);
  settings_.cache_folder = folder_ / "cache";
  Must(LoadTokenizer());  // This writes its files, which are part of the cache's key.
  constexpr std::string_view kRows =
      R"({"id": 1, "tools": [{"name": "f"}], "response": "r", "prompt": )"
      R"({"role": "user", "content": "q", "name": "Ann"}})"
      "\n"
      R"({"id": 2, "blank": "", "response": "r", "prompt": {"role": "user", "content": "q"}})";
  for (int start = 0; start < 2; ++start) {
    EXPECT_THAT(Must(Load(kRows)).report.Notes("data.train"),
                ElementsAre(testing::EndsWith(
                    R"(: "id" (2 rows), "messages[].name" (1 row) and "tools" (1 row))")));
  }
  EXPECT_EQ(tokenizer_loads_, 2);  // The second start needed none.
}

}  // namespace
}  // namespace keel
