// Rows that are read as prompts to sample from.

#include "framework/input/data/content_digest.h"
#include "framework/input/data/prompt_row.h"
#include "tests/framework/input/data/chat_fixture.h"

namespace keel {
namespace {

class PromptRowTest : public ChatRowTest {
 protected:
  PromptRowTest() { rules_.responses.clear(); }

  std::string PromptOf(std::string_view row) {
    const OwnedExample example = Must(Encode(row));
    EXPECT_THAT(example.responses, testing::IsEmpty());
    return Must(LoadTokenizer())->Decode(example.prompt);
  }
};

TEST_F(PromptRowTest, EveryShapeOfRowGivesThePromptThatTrainingPutsBeforeItsAnswer) {
  const std::string chat =
      R"([{"role": "user", "content": "q"}, {"role": "assistant", "content": "r"}])";
  EXPECT_EQ(PromptOf(R"({"prompt": "q"})"), "<s>q");
  EXPECT_EQ(PromptOf(R"({"query": "q", "response": "r", "system": "s"})"), "<s>s\n\nq");
  EXPECT_EQ(PromptOf(R"({"instruction": "q", "input": "i"})"), "<s>q\n\ni\n\n");
  EXPECT_EQ(PromptOf(R"({"prompt": "other", "prompt_ids": [113]})"), "q");
  for (const std::string& row : std::vector<std::string>{
           R"({"prompt": [{"role": "user", "content": "q"}]})", R"({"messages": )" + chat + "}",
           R"({"conversations": [{"from": "human", "value": "q"}]})", R"({"chosen": )" + chat + "}",
           R"({"prompt": "q", "chosen": )" + chat + "}"}) {
    EXPECT_EQ(PromptOf(row), "<s>u:q<e>\na:") << row;
    EXPECT_THAT(findings_.end_tokens, testing::ElementsAre(kEnd + 1));
  }
  settings_.as_chat = true;
  settings_.prompt.key = "question";
  EXPECT_EQ(PromptOf(R"({"question": "q", "system": "s"})"), "<s>s:s<e>\nu:q<e>\na:");
}

TEST_F(PromptRowTest, ARowWithNothingToAnswerIsRefused) {
  EXPECT_THAT(Encode(R"({"text": "a document"})"), IsRefused("sampling needs a prompt"));
  EXPECT_THAT(Encode(R"({"prompt_ids": []})"), IsRefused("is empty"));
  EXPECT_THAT(Encode(R"({"messages": [{"role": "assistant", "content": "r"}]})"),
              IsRefused("no message to answer"));
  EXPECT_THAT(
      Encode(
          R"({"prompt": [{"role": "user", "content": "q"}, {"role": "assistant", "content": "r"}]})"),
      IsRefused("ends with a turn of the assistant"));
}

TEST_F(PromptRowTest, TheColumnsPassThroughTheCacheAndArePartOfTheDatasIdentity) {
  settings_.max_length = 4;
  const LoadedData data = Must(Load(R"({"prompt": "too long"}
{"prompt": "ab", "info": {"Answer": "\u00e9"}})"));
  ASSERT_EQ(data.examples.size(), 1);
  EXPECT_EQ(data.dropped_as_too_long(), 1);
  const PromptRow row = PromptRow::Parse(data.examples[0].row);
  EXPECT_EQ(row.prompt, "ab");
  EXPECT_EQ(Must(row.Get("info.answer", "")), "\u00e9");
  EXPECT_NE(ContentDigest(data, {}),
            ContentDigest(Must(Load(R"({"prompt": "ab", "info": {"Answer": "e"}})")), {}));
}

}  // namespace
}  // namespace keel
