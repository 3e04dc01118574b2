// What could be lost or read twice between a format and the loader is refused or counted.

#include "tests/framework/input/data/fixture.h"

namespace keel {
namespace {

TEST_F(DataTest, ARepeatedKeyIsRefusedOnlyIfItIsRead) {
  EXPECT_EQ(
      Load(R"({"prompt": "a", "response": "b", "x": {"y": 1, "y": 2}, "z": 1, "z": 2})").status(),
      absl::OkStatus());
  EXPECT_THAT(Load(R"({"prompt": "a", "prompt": "c", "response": "b"})"),
              IsRefused("\"prompt\" appears more than once"));
  EXPECT_THAT(Load(R"({"messages": [{"role": "user", "content": "a", "content": "b"}]})"),
              IsRefused("\"messages.content\" appears more than once"));
  settings_.prompt.key = "x.y";
  EXPECT_THAT(Load(R"({"x": {"y": "a", "y": "c"}, "response": "b"})"),
              IsRefused("\"x.y\" appears more than once"));
}

TEST_F(DataTest, TurnsUnderOtherKeysAreNotLost) {
  EXPECT_EQ(Show(R"({"instruction": "a", "output": "c", "system": "", "history": []})"),
            "<s>a\n\n[c</s>]");
  EXPECT_EQ(Show(R"({"instruction": "a", "output": "c", "history": "none", "system": 3})"),
            "<s>a\n\n[c</s>]");
  EXPECT_THAT(findings_.unused_keys, testing::ElementsAre("history", "system"));
  EXPECT_THAT(Load(R"({"prompt": "a", "messages": [{"role": "assistant", "content": "b"}]})"),
              IsRefused("\"prompt\" would be left out"));
  ExpectPairs();
  EXPECT_THAT(Load(R"({"question": "a", "chosen": "It is 4", "rejected": "It is 5"})"),
              IsRefused("no key \"prompt\"", "\"question\""));
}

TEST_F(DataTest, AnEmptyFileAndTheFirstBadRowOfALongOneAreNamed) {
  EXPECT_THAT(Load("\n\n"), IsRefused("has no rows"));
  const std::string good = R"({"prompt_ids": [1], "response_ids": [2], "padding": ")" +
                           std::string(1 << 18, 'x') + "\"}\n";
  EXPECT_THAT(Load(good + good + good + "{}\n" + good + good + good + "{}\n"),
              IsRefused("rows.jsonl:4"));
}

TEST_F(DataTest, AGlobOverBothOfMegatronsFilesReadsThemOnce) {
  for (const std::string name : {"a.bin", "a.idx"}) {
    Must(CopyFile(
        fs::path("tests/data/formats/uint16").replace_extension(fs::path(name).extension()),
        folder_ / name));
  }
  rules_.vocabulary_size = 1 << 20;
  const auto size = [&](const char* source) {
    return Must(LoadData({(folder_ / source).string()}, settings_, rules_)).examples.size();
  };
  EXPECT_EQ(size("a.*"), size("a.idx"));
}

}  // namespace
}  // namespace keel
