#include "tests/framework/input/data/fixture.h"

namespace keel {
namespace {

using TextRowTest = DataTest;
using IdsRowTest = DataTest;
using MaxLengthTest = DataTest;

TEST_F(TextRowTest, AddsAStartTokenToThePromptAndAnEndTokenToEachResponse) {
  ExpectPairs();
  EXPECT_EQ(LoadOne(R"({"prompt": "a b", "chosen": "cd", "rejected": ""})"),
            (Parts{{kStart, 'a', kSpaceB}, {'c', 'd', kEnd}, {kEnd}}));
}

TEST_F(TextRowTest, NeverGivesTwoStartTokens) {
  const Parts expected = {{kStart, 'a'}, {'c', kEnd}};
  EXPECT_EQ(LoadOne(R"({"prompt": "<s>a", "response": "c"})"), expected);
  EXPECT_EQ(LoadOne(R"({"prompt": "<s><s>a", "response": "c"})"), expected);
  EXPECT_EQ(LoadOne(R"({"prompt": "", "response": "<s>c"})"), (Parts{{kStart}, {'c', kEnd}}));
}

TEST_F(TextRowTest, KeepsAWrittenStartTokenThatTheTokenizerWouldNotAdd) {
  adds_start_token_ = false;
  EXPECT_EQ(LoadOne(R"({"prompt": "<s>a", "response": "c"})"), (Parts{{kStart, 'a'}, {'c', kEnd}}));
}

TEST_F(TextRowTest, EndsInExactlyOneEndToken) {
  for (const char* response : {"c", "c</s>", "c</s></s></s>", R"(c</s>\n)", R"(c</s> </s>\r\n)"}) {
    EXPECT_EQ(LoadOne(absl::StrCat(R"({"prompt": "a", "response": ")", response, R"("})")),
              (Parts{{kStart, 'a'}, {'c', kEnd}}))
        << response;
  }
}

TEST_F(TextRowTest, KeepsAllThatComesBeforeTheClosingEndToken) {
  EXPECT_EQ(LoadOne(R"({"prompt": "a</s>", "response": "c</s>d \n</s>"})"),
            (Parts{{kStart, 'a', kEnd}, {'c', kEnd, 'd', ' ', '\n', kEnd}}));
}

TEST_F(TextRowTest, ScoresAnEndTokenThatIsAlsoThePadToken) {
  tokenizer_config_ = R"({"eos_token": "</s>", "pad_token": "</s>"})";
  EXPECT_EQ(Show(R"({"prompt": "a", "response": "c"})"), "<s>a[c</s>]");
}

TEST_F(TextRowTest, APromptsLastSpaceDoesNotMergeWithAResponse) {
  ExpectPairs();
  EXPECT_EQ(LoadOne(R"({"prompt": "a ", "chosen": "b", "rejected": "c b"})"),
            (Parts{{kStart, 'a', ' '}, {'b', kEnd}, {'c', kSpaceB, kEnd}}));
}

TEST_F(TextRowTest, TakesTheModelsEndTokenOnlyIfTheTokenizerHasNone) {
  constexpr std::string_view kRow = R"({"prompt": "a", "response": "c"})";
  rules_.fallback_end_token = 7;
  EXPECT_EQ(LoadOne(kRow), (Parts{{kStart, 'a'}, {'c', kEnd}}));
  tokenizer_config_ = "{}";
  EXPECT_EQ(LoadOne(kRow), (Parts{{kStart, 'a'}, {'c', 7}}));
  rules_.fallback_end_token.reset();
  EXPECT_THAT(Load(kRow), IsRefused("rows.jsonl:1: ", "no eos_token"));
}

TEST_F(TextRowTest, AnEmptyPromptIsAllowedWhileATargetRemains) {
  adds_start_token_ = false;
  EXPECT_EQ(LoadOne(R"({"prompt": "", "response": "c"})"), (Parts{{}, {'c', kEnd}}));
  EXPECT_THAT(Load(R"({"prompt": "", "response": ""})"),
              IsRefused(R"(rows.jsonl:1: "response" has no token to score)", "prompt is empty"));
}

TEST_F(TextRowTest, RefusesTokensThatTheModelLacks) {
  rules_.vocabulary_size = kEnd;
  EXPECT_THAT(Load(R"({"prompt": "a", "response": "c"})"),
              IsRefused(R"(rows.jsonl:1: "response")", "id 258", "from 0 to 257"));
  rules_.vocabulary_size = kStart;
  EXPECT_THAT(Load(R"({"prompt": "a", "response": "c"})"), IsRefused(R"("prompt")", "id 257"));
}

TEST_F(TextRowTest, AMissingKeyNamesItsOptionAndTheKeysThatThereAre) {
  EXPECT_THAT(Load(R"({"prompt": "a", "Responses": "c", "id": 1})"),
              IsRefused(R"(rows.jsonl:1: no key "response")", "data.response_key",
                        R"("Responses", "id" and "prompt"; did you mean "Responses"?)"));
  EXPECT_THAT(Load("{}"), IsRefused("data.prompt_key", "has no keys"));
}

TEST_F(TextRowTest, NamesWhatStandsInPlaceOfText) {
  const auto with_response = [&](std::string_view value) {
    return Load(absl::StrCat(R"({"prompt": "a", "response": )", value, "}"));
  };
  EXPECT_THAT(with_response("null"), IsRefused(R"(:1: "response" is null)"));
  EXPECT_THAT(with_response("42"), IsRefused("is the number 42"));
  EXPECT_THAT(with_response("true"), IsRefused("is true"));
  EXPECT_THAT(with_response(R"({"text": "c"})"), IsRefused(R"("response": no key "role")"));
  EXPECT_THAT(with_response(R"(["c"])"), IsRefused(R"("response"[0] must be a message)"));
}

TEST_F(TextRowTest, SaysWhichRowNeededATokenizerThatFailed) {
  rules_.tokenizer = []() -> absl::StatusOr<const Tokenizer*> { return InputError("none here"); };
  EXPECT_THAT(Load(R"({"prompt_ids": [1], "response_ids": [2]}
                      {"prompt": "a", "response": "c"})"),
              IsRefused("rows.jsonl:2: ", "needs a tokenizer: none here"));
}

TEST_F(IdsRowTest, IsUsedAsItStandsWithoutATokenizer) {
  EXPECT_EQ(LoadOne(R"({"prompt_ids": [257, 257], "response_ids": [0, 5], "prompt": "a"})"),
            (Parts{{kStart, kStart}, {0, 5}}));
  ExpectPairs();
  EXPECT_EQ(LoadOne(R"({"prompt_ids": [], "chosen_ids": [1, 2], "rejected_ids": [258, 258]})"),
            (Parts{{}, {1, 2}, {kEnd, kEnd}}));
  EXPECT_EQ(tokenizer_loads_, 0);
}

TEST_F(IdsRowTest, OnlyTheIdsThatTheJobNeedsMakeARowPretokenized) {
  EXPECT_EQ(LoadOne(R"({"prompt": "a", "response": "c", "chosen_ids": [1]})"),
            (Parts{{kStart, 'a'}, {'c', kEnd}}));
  EXPECT_THAT(Load(R"({"prompt": "a", "response": "c", "response_ids": [1]})"),
              IsRefused(R"(:1: no key "prompt_ids")", "all as ids"));
  EXPECT_THAT(Load(R"({"prompt_ids": [1], "response": "c"})"),
              IsRefused(R"(:1: no key "response_ids")"));
}

TEST_F(IdsRowTest, RefusesAnythingButIntegersInTheVocabulary) {
  for (const char* id : {"259", "-1", "1.0", "4294967297", "18446744073709551615",
                         "18446744073709551617", R"("1")", "true", "null", "[1]"}) {
    EXPECT_THAT(Load(absl::StrCat(R"({"prompt_ids": [1], "response_ids": [2, )", id, "]}")),
                IsRefused(R"(rows.jsonl:1: "response_ids"[1] is )", "integers from 0 to 258"))
        << id;
  }
  EXPECT_THAT(Load(R"({"prompt_ids": "1 2", "response_ids": [2]})"),
              IsRefused(R"("prompt_ids" must be a list of token ids, but is the text "1 2")"));
}

TEST_F(IdsRowTest, EverySequenceNeedsATarget) {
  ExpectPairs();
  EXPECT_THAT(Load(R"({"prompt_ids": [1], "chosen_ids": [2], "rejected_ids": []})"),
              IsRefused(R"(:1: "rejected_ids" has no token to score: it is empty)"));
  EXPECT_THAT(Load(R"({"prompt_ids": [], "chosen_ids": [2], "rejected_ids": [3, 4]})"),
              IsRefused(R"(:1: "chosen_ids" has no token to score)"));
}

TEST_F(MaxLengthTest, CutsEachResponseOnItsOwnAndCountsRows) {
  ExpectPairs();
  settings_.max_length = 5;
  const LoadedData data = Must(Load(R"(
      {"prompt": "a", "chosen": "cd", "rejected": "efghijkl"}
      {"prompt": "a", "chosen": "cd", "rejected": "e"}
      {"prompt": "aaaa", "chosen": "c", "rejected": "d"}
      {"prompt_ids": [1, 2, 3, 4], "chosen_ids": [5, 6], "rejected_ids": [7, 8]})"));
  ASSERT_EQ(data.examples.size(), 3);
  EXPECT_EQ(PartsOf(data.examples[0]), (Parts{{kStart, 'a'}, {'c', 'd', kEnd}, {'e', 'f', 'g'}}));
  EXPECT_EQ(PartsOf(data.examples[1]), (Parts{{kStart, 'a'}, {'c', 'd', kEnd}, {'e', kEnd}}));
  EXPECT_EQ(PartsOf(data.examples[2]), (Parts{{1, 2, 3, 4}, {5}, {7}}));
  EXPECT_EQ(data.truncated_rows, 2);
  EXPECT_EQ(data.dropped_rows, 1);
}

TEST_F(MaxLengthTest, TheLeastLeavesATargetWithoutAPrompt) {
  settings_.max_length = 2;
  EXPECT_EQ(LoadOne(R"({"prompt_ids": [], "response_ids": [1, 2, 3]})"), (Parts{{}, {1, 2}}));
}

TEST_F(MaxLengthTest, DroppingEveryRowIsAnError) {
  settings_.max_length = 2;
  EXPECT_THAT(Load(R"({"prompt": "a", "response": "c"})"),
              IsRefused("rows.jsonl has no usable row", "data.max_length = 2", "1 row dropped"));
}

}  // namespace
}  // namespace keel
