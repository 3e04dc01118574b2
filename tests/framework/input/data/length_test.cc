#include "framework/input/data/length.h"

#include "framework/input/data/inspect.h"
#include "tests/framework/input/data/fixture.h"

namespace keel {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class LengthTest : public DataTest {
 protected:
  std::vector<OwnedExample> Fit(OwnedExample row, int64_t max_length,
                                Overflow overflow = Overflow::kTruncate) {
    std::vector<OwnedExample> kept;
    Must(FitToLength({std::move(row)}, max_length, overflow, counts_,
                     [&](const Example& example) { kept.push_back(OwnedExample::Of(example)); }));
    return kept;
  }

  absl::StatusOr<LoadedData> LoadPairs(Overflow overflow, int64_t max_length) {
    ExpectPairs();
    settings_.overflow = overflow;
    settings_.max_length = max_length;
    return Load(R"({"prompt_ids": [1], "chosen_ids": [2], "rejected_ids": [3, 4]}
                   {"prompt_ids": [1], "chosen_ids": [2], "rejected_ids": [3, 4, 5, 6, 7, 8]}
                   {"prompt_ids": [1, 2, 3], "chosen_ids": [4], "rejected_ids": [5]})");
  }

  LengthCounts counts_;
};

TEST_F(LengthTest, TruncationKeepsTheShortSideAndReportsARowThatLosesAWholeResponse) {
  const LoadedData data = Must(LoadPairs(Overflow::kTruncate, 3));
  EXPECT_EQ(PartsOf(data.examples[1]), (Parts{{1}, {2}, {3, 4}}));
  EXPECT_EQ(Summary(data),
            "2 examples, 10 tokens; 1 row truncated and 1 dropped at data.max_length");
}

TEST_F(LengthTest, APairWithEqualSidesIsDroppedAndCountedAlsoAfterTruncation) {
  ExpectPairs();
  settings_.max_length = 4;
  const LoadedData data = Must(Load(R"({"prompt": "p", "chosen": "a", "rejected": "a"}
      {"prompt": "p", "chosen": "xya", "rejected": "xyz"}
      {"chosen": "ac", "rejected": "ac"}
      {"chosen": "", "rejected": ""}
      {"prompt": "p", "chosen": "a", "rejected": "c"})"));
  EXPECT_EQ(Summary(data), "1 example, 8 tokens; 4 pairs dropped with equal sides");
  EXPECT_THAT(Load(R"({"chosen": "a", "rejected": "a"})"), IsRefused("every pair are the same"));
}

TEST_F(LengthTest, OnlyTheStartOfAHugeResponseIsTokenised) {
  // Whole, the response would be refused as one word of over 4 MiB.
  const std::string row =
      absl::StrCat(R"({"prompt": "p", "response": "c)", std::string(5 << 20, 'a'), R"("})");
  settings_.max_length = 5;
  EXPECT_EQ(LoadOne(row), (Parts{{kStart, 'p'}, {'c', 'a', 'a'}}));
  settings_.overflow = Overflow::kRefuse;
  EXPECT_THAT(Load(row), IsRefused(R"("response")", "word that is longer than the limit of 4"));
}

TEST_F(LengthTest, DroppingKeepsOnlyRowsThatFitWhole) {
  EXPECT_EQ(Summary(Must(LoadPairs(Overflow::kDrop, 3))),
            "1 example, 5 tokens; 0 rows truncated and 2 dropped at data.max_length");
  EXPECT_THAT(LoadPairs(Overflow::kDrop, 2),
              IsRefused("no usable row: every row is over data.max_length = 2 (3 rows dropped)"));
}

TEST_F(LengthTest, RefusingNamesTheFileTheLineAndTheLength) {
  EXPECT_THAT(LoadPairs(Overflow::kRefuse, 6),
              IsRefused("rows.jsonl:2: ", "7 tokens", "data.max_length = 6"));
  EXPECT_EQ(Must(LoadPairs(Overflow::kRefuse, 7)).examples.size(), 3);
}

TEST_F(LengthTest, ATruncatedConversationEndsInAScoredToken) {
  const OwnedExample row = {.prompt = {1},
                            .responses = {{2, 3, 4, 5, 6, 7}},
                            .numbers = {{Per::kToken, {{20, 40, 70}}}},
                            .masks = {{1, 0, 1, 0, 0, 1}}};
  for (const int64_t max_length : {4, 5, 6}) {
    const OwnedExample kept = Fit(row, max_length).at(0);
    EXPECT_THAT(kept.responses, ElementsAre(ElementsAre(2, 3, 4)));
    EXPECT_THAT(kept.masks, ElementsAre(ElementsAre(1, 0, 1)));
    EXPECT_THAT(kept.numbers[0].lists, ElementsAre(ElementsAre(20, 40)));
  }
  EXPECT_EQ(counts_.truncated_rows, 3);
}

TEST_F(LengthTest, ARowIsDroppedIfAResponseKeepsNoScoredToken) {
  EXPECT_THAT(
      Fit({.prompt = {1}, .responses = {{2, 3, 4}, {5, 6, 7}}, .masks = {{1, 1, 1}, {0, 0, 1}}}, 3),
      IsEmpty());
  EXPECT_EQ(counts_.dropped_rows, 1);
  EXPECT_EQ(counts_.truncated_rows, 0);
}

TEST_F(LengthTest, ADocumentsPiecesPredictEachTokenOnce) {
  const OwnedExample document = {.responses = {{1, 2, 3, 4, 5, 6}},
                                 .numbers = {{Per::kToken, {{20, 30, 40, 50, 60}}}},
                                 .is_document = true};
  const std::vector<OwnedExample> pieces = Fit(document, 3, Overflow::kRefuse);
  Parts tokens;
  for (const OwnedExample& piece : pieces) tokens.push_back(piece.responses.at(0));
  ASSERT_EQ(tokens, (Parts{{1, 2, 3}, {3, 4, 5}, {5, 6}}));
  EXPECT_THAT(pieces[1].numbers[0].lists, ElementsAre(ElementsAre(40, 50)));
  EXPECT_EQ(Fit(document, 6).size(), 1);
  EXPECT_EQ(Fit(document, 2).size(), 5);
  EXPECT_EQ(counts_.cut_documents, 2);
  EXPECT_EQ(counts_.truncated_rows + counts_.dropped_rows, 0);
}

TEST_F(LengthTest, ADocumentWithNothingToPredictIsDropped) {
  EXPECT_THAT(Fit({.responses = Parts(1, {9}), .is_document = true}, 4), IsEmpty());
  EXPECT_THAT(Fit({.responses = Parts(1), .is_document = true}, 4), IsEmpty());
  EXPECT_EQ(counts_.dropped_rows, 2);
  EXPECT_EQ(counts_.empty_documents, 2);
}

}  // namespace
}  // namespace keel
