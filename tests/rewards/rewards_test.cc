// The built-in rewards, their sums, and what happens when one fails.

#include <cstdlib>
#include <deque>

#include "framework/output/run_folder/logged_samples.h"
#include "framework/output/run_folder/run_folder.h"
#include "tests/support/runs.h"
#include "tests/support/sampled_jobs.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

class RewardTest : public testing::Test {
 protected:
  // Adds a response to a row of its own. It has a token for each byte.
  void Add(const std::string& text, const std::string& columns = "{}",
           const Json& prompt = "question") {
    const Ids& ids = ids_.emplace_back(text.begin(), text.end());
    completions_.push_back(
        {.row = rows_.emplace_back(prompt, Json::parse(columns)), .ids = ids, .text = text});
  }

  // `toml` holds the keys of [reward].
  absl::StatusOr<std::vector<double>> Score(const std::string& toml) const {
    KEEL_ASSIGN_OR_RETURN(Config config, Config::Parse("[reward]\n" + toml, folder_ / "job.toml"));
    KEEL_ASSIGN_OR_RETURN(const RewardSum sum, RewardSum::Read(config.Section("reward")));
    KEEL_RETURN_IF_ERROR(config.Check());
    for (const PromptRow& row : rows_) KEEL_RETURN_IF_ERROR(sum.CheckRow(row));
    KEEL_RETURN_IF_ERROR(sum.Start({}, {}));
    KEEL_ASSIGN_OR_RETURN(const auto parts,
                          sum.Score(completions_, Indices({0, std::ssize(rows_)}), {}));
    std::vector<double> totals(parts.size());
    std::ranges::transform(parts, totals.begin(),
                           [&](const auto& each) { return sum.Total(each); });
    return totals;
  }

  TestFolder folder_;
  std::deque<PromptRow> rows_;
  std::deque<Ids> ids_;
  std::vector<Completion> completions_;
};

TEST_F(RewardTest, NumberMatchComparesTheLastNumbers) {
  const std::vector<std::tuple<std::string, std::string, double>> cases = {
      {"48/2 = 24, so she sold 72.", R"("48+24 = <<48+24=72>>72\n#### 72")", 1},
      {"72 is wrong, it is 24", "72", 0},
      {"It costs $1,234.50!", "1234.5", 1},
      {"3,4,5", "5", 1},
      {"\\boxed{18.00}", R"("18")", 1},
      {"10-4", "4", 1},
      {"It is -4", "4", 0},
      {"It is \u22124", "-4", 1},
      {"a loss of -$4", "-4", 1},
      {"about .5", R"("1/2")", 1},
      {"It ends.5", "5", 1},
      {"0.00001", "1e-5", 1},
      {"9007199254740993", "9007199254740992", 0},
      {"7", "[6, 7]", 1},
      {"seven", "7", 0},
      {"", "0", 0}};
  for (const auto& [text, answer, expected] : cases) Add(text, R"({"answer": )" + answer + "}");
  const std::vector<double> rewards = Must(Score("name = 'number_match'"));
  for (size_t i = 0; i < cases.size(); ++i)
    EXPECT_EQ(rewards[i], std::get<2>(cases[i])) << std::get<0>(cases[i]);

  Add("7", R"({"answer": "none"})");
  EXPECT_THAT(Score("name = 'number_match'"), IsRefused("\"answer\" has no number"));
  EXPECT_THAT(Score("name = 'number_match'\nanswer_key = 'anwser'"),
              IsRefused("did you mean \"answer\""));
}

TEST_F(RewardTest, ExactMatchAndRegex) {
  Add(" Paris\n", R"({"info": {"truth": "Paris "}})");
  Add("<a>Rome</a> or <a>Paris</a>", R"({"info": {"truth": ["Lyon", "Paris"]}})");
  Add("<a>paris</a>", R"({"info": {"truth": "(?i)p.*"}})");  // A row's text is no pattern.
  EXPECT_THAT(Must(Score("name = 'exact_match'\nanswer_key = 'info.truth'")), ElementsAre(1, 0, 0));
  const std::string regex = "name = 'regex'\npattern = '<a>(.*?)</a>'\n";
  EXPECT_THAT(Must(Score(regex)), ElementsAre(0, 1, 1));
  EXPECT_THAT(Must(Score(regex + "answer_key = 'info.truth'")), ElementsAre(0, 1, 0));
  EXPECT_THAT(Must(Score("name = 'regex'\npattern = 'x*'")), ElementsAre(1, 1, 1));
  EXPECT_THAT(Score("name = 'regex'\npattern = '(a'"), IsRefused("reward.pattern", "parenthesis"));
  Add(std::string(50, 'a') + "!");
  EXPECT_THAT(Score("name = 'regex'\npattern = '^(a+)+$'").status().message(),
              AllOf(HasSubstr("row 4"), HasSubstr("gave up")));
}

TEST_F(RewardTest, AListIsSummedWithItsCoefficients) {
  Add("yes", R"({"answer": "yes"})");
  Add("no, never", R"({"answer": "yes"})");
  EXPECT_THAT(Must(Score("name = ['exact_match', 'short']\nexact_match.coefficient = 2\n"
                         "short = {name = 'length_penalty', free_tokens = 5, per_token = 0.25}")),
              ElementsAre(2, -1));
}

class PythonRewardTest : public RewardTest {
 protected:
  void SetUp() override {
    // NOLINTNEXTLINE(bugprone-command-processor)
    if (std::system("python3 -c '' 2>/dev/null") != 0) GTEST_SKIP() << "there is no python3";
    Add("a", R"({"n": 1})");
    Add("__import__('os')._exit(9)", R"({"n": 0})", "the second question");
    Add("c\u00e9", R"({"n": 4, "extra": [1]})");
  }

  absl::StatusOr<std::vector<double>> Call(const std::string& code,
                                           const std::string& more = "") const {
    folder_.Write("rewards.py", code);
    return Score("name = 'python'\nfunction = 'rewards.py:f'\n" + more);
  }

  // Returns the error's message, after what was printed.
  std::string Failure(const std::string& code, const std::string& more = "") const {
    testing::internal::CaptureStderr();
    const absl::Status status = Call(code, more).status();
    return testing::internal::GetCapturedStderr() + std::string(status.message());
  }
};

TEST_F(PythonRewardTest, IsCalledAsTrlCallsIt) {
  Add("d", "{}", Json::parse(R"([{"role": "user", "content": "q"}])"));
  folder_.Write("helper.py", "HALF = 0.5");
  EXPECT_THAT(Must(Call(R"(
from helper import HALF
def f(*, prompts, completions, completion_ids, **columns):
    assert columns == {"n": [1, 0, 4, None], "extra": [None, None, [1], None]}
    assert prompts[2:] == ["question", [{"role": "user", "content": "q"}]]
    assert completions[2:] == ["c\u00e9", [{"role": "assistant", "content": "d"}]]
    assert completion_ids[0] == [97]
    return [HALF, None, True, -2]
)")),
              ElementsAre(0.5, IsNan(), 1, -2));
  EXPECT_THAT(Must(Call("async def f(completions): return tuple(map(len, completions))")),
              ElementsAre(1, 25, 2, 1));
}

TEST_F(PythonRewardTest, ARowThatIsTriedAloneStillGetsEveryColumn) {
  EXPECT_THAT(Must(Call("def f(n, extra): return [1 / x for x in n]", "on_error = 'missing'")),
              ElementsAre(1, IsNan(), 0.25));
}

TEST_F(PythonRewardTest, AFailureStopsTheRunWithItsTracebackAndItsRow) {
  const std::string divides = "def f(n, **_):\n  return [1 / x for x in n]";
  EXPECT_THAT(Failure(divides),
              AllOf(HasSubstr("rewards.py\", line 2"),
                    HasSubstr("on row 2 (\"the second question\"): ZeroDivisionError")));

  EXPECT_THAT(Failure("import os\ndef f(n): return [x or os._exit(3) for x in n]"),
              AllOf(HasSubstr("row 2"), HasSubstr("status 3")));
  EXPECT_THAT(Failure("def f(): return [1]"), HasSubstr("1 value for 3 completions"));
  EXPECT_THAT(Failure("def f(): return 1"), HasSubstr("returned 1, and not a list"));
  EXPECT_THAT(Failure("def f(n): return [x or '0' for x in n]"),
              AllOf(HasSubstr("row 2"), HasSubstr("'0', which is not")));
}

TEST_F(PythonRewardTest, AHangIsCutShortAndShowsWhereItWas) {
  const std::string hangs = "def f(n):\n  while 0 in n: pass\n  return n";
  EXPECT_THAT(Failure(hangs, "timeout_seconds = 1"),
              AllOf(HasSubstr("rewards.py\", line 2"), HasSubstr("row 2"),
                    HasSubstr("timeout_seconds = 1")));
  EXPECT_THAT(Must(Call(hangs, "timeout_seconds = 1\non_error = 'missing'")),
              ElementsAre(1, IsNan(), 4));
}

TEST_F(PythonRewardTest, AFunctionThatCannotBeLoadedIsRefusedAtTheStart) {
  EXPECT_THAT(Call("def g(): pass"), IsRefused("rewards.py has no function f"));
  EXPECT_THAT(Call("def f(:", "on_error = 'missing'"), IsRefused("SyntaxError"));
  EXPECT_THAT(Call("", "python = 'no_such_python'"), IsRefused("cannot run \"no_such_python\""));
}

// The loss `reward` is checked against TRL's, and reports the same model's score of a sequence.
TEST(ModelRewardTest, GivesTheScoreThatTheRewardLossSeesOnAnyLayout) {
  const fs::path reward_model = "tests/data/losses/reward_model";
  const TinyJob job(
      R"({"prompt_ids": [7, 8, 9]})",
      "loss.name=grpo sample.responses=2 sample.max_tokens=4 reward.name=model reward.path=" +
          reward_model.string());
  const TinyRun run(job);
  Must(run.Train("dp=2 zero=3 tp=2"));
  const std::vector<LoggedSample::Answer> answers = Must(ReadSamples(run.path())).at(0).answers;
  const Outcome pair =
      TinyJob(IdsPair({7, 8, 9}, answers[0].ids, answers[1].ids), "loss.name=reward")
          .WithModel(reward_model)
          .Run();
  EXPECT_NEAR(answers[0].reward.value_or(NAN), pair["chosen_reward"], 1e-12);
  EXPECT_NEAR(answers[1].reward.value_or(NAN), pair["rejected_reward"], 1e-12);
  EXPECT_THAT(job.TryRun("reward.path=tests/data/losses/policy"),
              IsRefused("is not a reward model"));
}

}  // namespace
}  // namespace keel
