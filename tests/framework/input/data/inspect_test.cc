#include "framework/input/data/inspect.h"

#include <sstream>

#include "tests/framework/input/data/fixture.h"

namespace keel {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kPairs = R"(
    {"prompt_ids": [1, 2], "chosen_ids": [3], "rejected_ids": [4, 5]}
    {"prompt_ids": [], "chosen_ids": [6, 7], "rejected_ids": [8, 9, 10]})";

class InspectTest : public DataTest {
 protected:
  std::string Shown(const LoadedData& data, const Tokenizer* tokenizer, int64_t count,
                    bool colour = false) {
    std::ostringstream out;
    PrintExamples(data, tokenizer, rules_.responses, count, colour, out);
    return out.str();
  }
};

TEST_F(InspectTest, JsonMarksTheTargetsOfEachSequence) {
  ExpectPairs();
  std::ostringstream out;
  PrintExamplesAsJson(Must(Load(kPairs)).examples, out);
  EXPECT_EQ(out.str(), R"({"sequences": [{"ids": [1, 2, 3], "scored": [0, 0, 1]}, )"
                       R"({"ids": [1, 2, 4, 5], "scored": [0, 0, 1, 1]}]})"
                       "\n"
                       R"({"sequences": [{"ids": [6, 7], "scored": [0, 1]}, )"
                       R"({"ids": [8, 9, 10], "scored": [0, 1, 1]}]})"
                       "\n");
}

TEST_F(InspectTest, ShowsIdsAndStatistics) {
  ExpectPairs();
  EXPECT_EQ(Shown(Must(Load(kPairs)), nullptr, 5),
            "Example 1\n"
            "  prompt    1 2\n"
            "  chosen    [3]\n"
            "  rejected  [4 5]\n\n"
            "Example 2\n"
            "  prompt    \n"
            "  chosen    6 [7]\n"
            "  rejected  8 [9 10]\n\n"
            "Examples                       2\n"
            "Tokens                        12\n"
            "Scored tokens                  6\n"
            "Truncated rows                 0\n"
            "Dropped rows                   0\n\n"
            "Length              min   median     mean      p95      max\n"
            "Prompts               0        0      1.0        2        2\n"
            "Responses             1        2      2.0        3        3\n"
            "Sequences             2        3      3.0        4        4\n");
}

TEST_F(InspectTest, StatisticsCoverTheExamplesThatAreNotShown) {
  LoadedData data;
  const std::vector<TokenId> tokens(100, 1);
  for (size_t length = 100; length > 0; --length) {
    data.examples.Add({.prompt = tokens, .responses = {TokenSpan(tokens).first(length)}});
  }
  const std::string shown = Shown(data, nullptr, 0);
  EXPECT_THAT(shown, StartsWith("Examples "));
  EXPECT_THAT(shown, HasSubstr("Responses             1       50     50.5       95      100\n"));
}

TEST_F(InspectTest, ShowsTextWithoutItsControlCharacters) {
  const LoadedData data = Must(Load(R"({"prompt": "é\u001b[2J\r\u009b", "response": " b\nc"})"));
  const Tokenizer* tokenizer = Must(LoadTokenizer());
  EXPECT_THAT(Shown(data, tokenizer, 1), StartsWith(R"(Example 1
  prompt    <s>é\x1b[2J\r\xc2\x9b
  response  [ b\n
            c</s>]
)"));
  EXPECT_THAT(Shown(data, tokenizer, 1, true), HasSubstr("  response  \x1b[30;42m b\\n\x1b[0m\n"
                                                         "            \x1b[30;42mc</s>\x1b[0m\n"));
}

TEST_F(InspectTest, ShowsAnIdThatTheTokenizerLacks) {
  rules_.vocabulary_size = 320;
  const LoadedData data = Must(Load(R"({"prompt_ids": [97], "response_ids": [300, 99]})"));
  EXPECT_THAT(Shown(data, Must(LoadTokenizer()), 1), HasSubstr("[<id 300>c]"));
}

TEST_F(InspectTest, SummaryMentionsMaxLengthOnlyIfItHadAnEffect) {
  ExpectPairs();
  LoadedData data = Must(Load(kPairs));
  EXPECT_EQ(Summary(data), "2 examples, 12 tokens");
  data.truncated_rows = 1;
  data.dropped_rows = 1200;
  EXPECT_EQ(Summary(data),
            "2 examples, 12 tokens; 1 row truncated and 1,200 dropped at data.max_length");
}

TEST_F(InspectTest, SummaryDoesNotBlameMaxLengthForEmptyDocuments) {
  LoadedData data;
  data.dropped_rows = data.empty_documents = 2;
  data.cut_documents = 1;
  EXPECT_EQ(Summary(data),
            "0 examples, 0 tokens; 1 document cut into pieces; "
            "2 documents dropped with nothing to predict");
}

}  // namespace
}  // namespace keel
