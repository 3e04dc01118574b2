// Which keys make a row's example, for rows that need no chat template.

#include "tests/framework/input/data/fixture.h"

namespace keel {
namespace {

using KeysTest = DataTest;
using ShapeTest = DataTest;

class PlainPairTest : public DataTest {
 protected:
  PlainPairTest() { ExpectPairs(); }
};

TEST_F(KeysTest, MatchInAnyLetterCaseUnlessThatIsAmbiguous) {
  EXPECT_EQ(Show(R"({"PROMPT": "p", "Response": "r"})"), "<s>p[r</s>]");
  EXPECT_EQ(Show(R"({"PROMPT": "x", "prompt": "p", "response": "r"})"), "<s>p[r</s>]");
  EXPECT_THAT(Encode(R"({"PROMPT": "x", "Prompt": "p", "response": "r"})"),
              IsRefused(R"("prompt" could be "PROMPT" or "Prompt")"));
  EXPECT_THAT(Load(R"({"Prompt": "x", "Prompt": "p", "response": "r"})"),
              IsRefused(R"("Prompt" appears more than once)"));
}

TEST_F(KeysTest, MayBeNestedButALiteralKeyWins) {
  settings_.prompt.key = "info.question";
  EXPECT_EQ(Show(R"({"Info": {"Question": "p"}, "response": "r"})"), "<s>p[r</s>]");
  EXPECT_EQ(Show(R"({"info": {"question": "x"}, "info.question": "p", "response": "r"})"),
            "<s>p[r</s>]");
  EXPECT_THAT(Encode(R"({"info": {"questions": "p"}, "response": "r"})"),
              IsRefused("data.prompt_key", R"(has "info.questions" and "response")"));
  all_text_ = true;
  EXPECT_EQ(Show(R"({"info": "{\"question\": \"p\"}", "response": "r"})"), "<s>p[r</s>]");
}

TEST_F(KeysTest, NullIsAbsent) {
  EXPECT_EQ(Show(R"({"prompt_ids": null, "messages": null, "prompt": null, "text": "t"})"),
            "<s>[t</s>]");
}

TEST_F(KeysTest, ACellStaysTextWhereTextIsWanted) {
  all_text_ = true;
  EXPECT_EQ(Show(R"({"prompt": "1.50", "response": "[{\"a\": 1}]", "prompt_ids": ""})"),
            R"(<s>1.50[[{"a": 1}]</s>])");
  EXPECT_THAT(Encode(R"({"prompt": "[{'role': 'user', 'content': 'p'}]", "response": "r"})"),
              IsRefused(R"("prompt" must be written as JSON)"));
}

TEST_F(ShapeTest, ACompletionIsAResponse) {
  EXPECT_EQ(Show(R"({"prompt": "p", "completion": "c"})"), "<s>p[c</s>]");
  EXPECT_EQ(Show(R"({"prompt": "p", "completion": "c", "response": "r"})"), "<s>p[r</s>]");
}

TEST_F(ShapeTest, AlpacaSetsItsPartsApartAndComesBeforeText) {
  EXPECT_EQ(Show(R"({"instruction": "i", "input": "n", "output": "o", "text": "t"})"),
            "<s>i\n\nn\n\n[o</s>]");
  EXPECT_EQ(Show(R"({"instruction": "i", "input": "", "output": "o"})"), "<s>i\n\n[o</s>]");
  ExpectPairs();
  EXPECT_EQ(Show(R"({"instruction": "i", "chosen": "c", "rejected": "r"})"),
            "<s>i\n\n[c</s>] | <s>i\n\n[r</s>]");
}

TEST_F(ShapeTest, ADocumentHasNoPromptAndStartsAndEndsOnce) {
  for (const char* row : {R"({"text": "ac"})", R"({"text": "<s>ac</s>\n"})",
                          R"({"text_ids": [257, 97, 99, 258], "text": "x"})"}) {
    const OwnedExample document = Must(Encode(row));
    EXPECT_TRUE(document.is_document) << row;
    EXPECT_THAT(document.prompt, testing::IsEmpty()) << row;
    EXPECT_EQ(document.responses, (Parts{{kStart, 'a', 'c', kEnd}})) << row;
  }
  EXPECT_EQ(Must(Encode(R"({"text_ids": [5, 6]})")).responses, (Parts{{5, 6}}));
  EXPECT_EQ(Must(Encode(R"({"text": ""})")).responses, (Parts{{kEnd}}));
  EXPECT_FALSE(Must(Encode(R"({"prompt": "", "response": "r"})")).is_document);
}

TEST_F(ShapeTest, HalfOfAPromptedRowIsNoDocument) {
  EXPECT_THAT(Encode(R"({"prompt": "p", "text": "t"})"), IsRefused(R"(no key "response")"));
  EXPECT_THAT(Encode(R"({"question": "q", "answer": "a"})"),
              IsRefused("data.prompt_key", "data.text_key", R"("answer" and "question")"));
}

TEST_F(ShapeTest, ARenamedKeyWinsAndNeverFallsBack) {
  constexpr std::string_view kRow =
      R"({"prompt": "p", "response": "r", "completion": "c", "text": "t", "body": "b"})";
  settings_.text.key = "body";
  EXPECT_EQ(Show(kRow), "<s>[b</s>]");
  settings_.text.key = "bdy";
  EXPECT_THAT(Encode(kRow), IsRefused("data.text_key", R"(did you mean "body")"));
  settings_.text.key = "text";
  settings_.messages.key = "chat";
  EXPECT_THAT(Encode(kRow), IsRefused(R"(no key "chat")", "data.messages_key"));
  settings_.messages.key = "messages";
  rules_.responses[0].key = "answer";
  EXPECT_THAT(Encode(kRow), IsRefused(R"(no key "answer")", "data.response_key"));
}

TEST_F(ShapeTest, IdsYieldToARenamedKeyOnlyWhereTheRowHasIt) {
  settings_.prompt.key = "q";
  EXPECT_EQ(LoadOne(R"({"prompt_ids": [1], "response_ids": [2]})"), (Parts{{1}, {2}}));
  EXPECT_EQ(Show(R"({"prompt_ids": [1], "response_ids": [2], "q": "p", "response": "r"})"),
            "<s>p[r</s>]");
}

TEST_F(ShapeTest, RolloutsNeedAPrompt) {
  rules_.responses = {settings_.responses};
  EXPECT_THAT(Encode(R"({"responses": ["ac", "ad"]})"), IsRefused(R"(no key "prompt")"));
}

TEST_F(PlainPairTest, WithoutAPromptScoresWhatDiffers) {
  EXPECT_EQ(Show(R"({"chosen": "q: yes", "rejected": "q: no"})"),
            "<s>q: [yes</s>] | <s>q: [no</s>]");
  EXPECT_EQ(Show(R"({"chosen": "a b", "rejected": "a c"})"), "<s>a[ b</s>] | <s>a[ c</s>]");
}

TEST_F(PlainPairTest, ASideThatIsAPrefixOfTheOtherKeepsItsEndToken) {
  EXPECT_EQ(Show(R"({"chosen": "ac", "rejected": "acd"})"), "<s>ac[</s>] | <s>ac[d</s>]");
  EXPECT_EQ(Show(R"({"chosen": "a</s>c", "rejected": "a"})"), "<s>a[</s>c</s>] | <s>a[</s>]");
}

TEST_F(PlainPairTest, SidesThatGiveNoPromptAreRefused) {
  EXPECT_THAT(Load(R"({"task": "q", "chosen": "yes", "rejected": "no"})"),
              IsRefused("rows.jsonl:1: ", "no start in common", "data.prompt_key"));
  EXPECT_THAT(Load(R"({"chosen": "a", "rejected": ""})"), IsRefused(":1: ", "no start in common"));
  settings_.prompt.key = "question";
  EXPECT_THAT(Load(R"({"chosen": "ac", "rejected": "ad"})"), IsRefused(R"(no key "question")"));
}

}  // namespace
}  // namespace keel
