// The sampler, against the same model's training pass and against itself on other layouts.

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "framework/input/tokenizer/tokenizer.h"
#include "tests/support/sampled_jobs.h"

namespace keel {
namespace {

using testing::HasSubstr;

constexpr const char* kSampling =
    "loss.name=grpo reward.name=random sample.responses=3 sample.max_tokens=7 "
    "sample.temperature=0.8 ";

class SamplerLayoutTest : public testing::TestWithParam<std::string> {};

TEST_P(SamplerLayoutTest, GivesTheSamplesOfOneRankWithTheTrainersLogProbabilities) {
  const TinyJob job(RaggedPrompts(5),
                    absl::StrCat(kSampling, "sample.top_p=0.9 model.num_hidden_layers=4"));
  static const Sampled expected = SampleWith(job.config());
  const Sampled sampled = SampleWith(job.config(GetParam()));
  EXPECT_EQ(sampled.ids, expected.ids);
  EXPECT_TRUE(Close(sampled.log_probs, expected.training_log_probs));
}
// The last but one has fewer responses at a time than tp ranks, and the last has more replicas than
// prompts.
INSTANTIATE_TEST_SUITE_P(Kinds, SamplerLayoutTest,
                         testing::Values("sample.max_sequences=1 budget=1", "sample.cache_gib=4e-5",
                                         "dp=2 zero=3", "sp=2 cp=2 zero=1", "tp=2 pp=2 zero=2 dp=2",
                                         "pp=2 schedule=interleaved", "pp=4 budget=3",
                                         "tp=4 sample.max_sequences=3", "dp=6 zero=3"));

class SamplerModelTest : public testing::TestWithParam<std::string> {};

TEST_P(SamplerModelTest, EndsAtAnyEndTokenAndMatchesTheTrainingPass) {
  const ModelWithEndTokens model("tests/data/architectures/" + GetParam());
  TinyJob job(RaggedPrompts(6), absl::StrCat(kSampling, "sample.max_sequences=4"));
  job.WithModel(model.path());
  const Sampled sampled = SampleWith(job.config());
  EXPECT_TRUE(Close(sampled.log_probs, sampled.training_log_probs));
  EXPECT_THAT(sampled.finished, testing::IsSupersetOf({true, false}));
  for (size_t i = 0; i < sampled.ids.size(); ++i) {
    const Ids& ids = sampled.ids[i];
    const auto end =
        std::ranges::find_if(ids, [](int id) { return id < ModelWithEndTokens::kEndTokens; });
    EXPECT_EQ(end, sampled.finished[i] ? ids.end() - 1 : ids.end());
    EXPECT_TRUE(sampled.finished[i] || ids.size() == 7);
  }
  EXPECT_EQ(SampleWith(job.config("tp=2 sample.max_sequences=9")).ids, sampled.ids);
}
INSTANTIATE_TEST_SUITE_P(Kinds, SamplerModelTest, testing::Values("gpt2", "qwen2", "qwen3"));

// Each of three ranks gets four query heads, which cover parts of two groups of three.
TEST(SamplerTest, CachesHeadsThatTpSplitsUnevenly) {
  const TinyJob job(
      RaggedPrompts(3),
      absl::StrCat(kSampling, "model.num_attention_heads=12 model.num_key_value_heads=4"));
  EXPECT_EQ(SampleWith(job.config("tp=3")).ids, SampleWith(job.config()).ids);
}

TEST(SamplerTest, NarrowerTypesMatchTheirTrainingPassUpToRounding) {
  const TinyJob job(RaggedPrompts(4), absl::StrCat(kSampling, "model.head_dim=16"));
  for (const auto& [type, tolerance] : {std::pair{"float32", 2e-5}, {"bfloat16", 0.1}}) {
    const Sampled sampled = SampleWith(job.config(absl::StrCat("run.dtype=", type)));
    EXPECT_LT((sampled.log_probs - sampled.training_log_probs).abs().max().item<double>(),
              tolerance)
        << type;
  }
}

TEST(SamplerTest, TheSeedTheLabelTheRowAndTheResponseEachChangeTheDraws) {
  const ModelWithEndTokens model;
  TinyJob job(Repeated(R"({"prompt_ids": [7, 8]})"
                       "\n",
                       2),
              kSampling);
  job.WithModel(model.path());
  const std::vector<Ids> ids = SampleWith(job.config()).ids;
  EXPECT_GE(std::set(ids.begin(), ids.end()).size(), 5);
  EXPECT_NE(SampleWith(job.config("run.seed=1")).ids, ids);
  EXPECT_NE(SampleWith(job.config(), "another").ids, ids);
}

// Returns the probability of every two-token response, from a training pass at temperature 1. The
// temperature is applied here, by hand. [first token, second token]
at::Tensor PairProbabilities(double temperature) {
  std::string rows;
  for (int pair = 0; pair < kTinyVocabulary * kTinyVocabulary; ++pair)
    rows += IdsRow({7, 8}, {pair / kTinyVocabulary, pair % kTinyVocabulary});
  at::Tensor log_probs;
  TinyJob(rows).OnEngines("", [&](Engine& engine, const Batch& batch) {
    log_probs = engine.LogProbs(batch).view({kTinyVocabulary, kTinyVocabulary, 2}) / temperature;
  });
  return log_probs.select(2, 0).softmax(0) * log_probs.select(2, 1).softmax(1);
}

TEST(SamplerTest, DrawsFitTheModelsDistributionAtTheTemperature) {
  constexpr int kDraws = 12'000;
  const TinyJob job(R"({"prompt_ids": [7, 8]})",
                    absl::StrCat(kSampling, "sample.max_tokens=2 sample.responses=", kDraws));
  const at::Tensor counts = at::zeros({kTinyVocabulary, kTinyVocabulary}, at::kDouble);
  auto count = counts.accessor<double, 2>();
  for (const Ids& ids : SampleWith(job.config()).ids) ++count[ids[0]][ids[1]];

  // Pearson's statistic over the cells that expect 5 draws or more, in standard deviations from its
  // mean.
  const auto misfit = [&](double temperature) {
    const at::Tensor expected = kDraws * PairProbabilities(temperature);
    const at::Tensor terms = ((counts - expected).square() / expected).masked_select(expected >= 5);
    const auto cells = static_cast<double>(terms.numel());
    EXPECT_GT(cells, 200);
    return (terms.sum().item<double>() - cells) / std::sqrt(2 * cells);
  };
  EXPECT_LT(std::abs(misfit(0.8)), 3.5);
  EXPECT_GT(misfit(1), 10);
}

TEST(SamplerTest, GreedyTakesTheLikeliestTokenEachTime) {
  const at::Tensor pairs = PairProbabilities(1);
  const auto first = pairs.sum(1).argmax().item<int>();
  const TinyJob job(R"({"prompt_ids": [7, 8]})", absl::StrCat(kSampling, "sample.max_tokens=2"));
  for (const char* greedy :
       {"sample.temperature=0", "sample.top_k=1", "sample.top_p=0", "sample.min_p=1"}) {
    EXPECT_THAT(SampleWith(job.config(greedy)).ids,
                testing::Each(Ids{first, pairs[first].argmax().item<int>()}))
        << greedy;
  }
}

TEST(SamplerTest, AResponseIsCutOffWhereItsSequenceReachesTheMaximumLength) {
  const Sampled sampled = SampleWith(
      TinyJob(RaggedPrompts(3), kSampling).config("sample.responses=1 data.max_length=9"));
  // The prompts have 1, 5 and 9 tokens, and the last is dropped.
  EXPECT_THAT(sampled.ids, testing::ElementsAre(testing::SizeIs(7), testing::SizeIs(4)));
}

TEST(SamplerTest, AStopStringEndsTheResponseWithTheTokenThatCompletesIt) {
  const fs::path folder = "tests/data/tokenizer/like_smollm2";
  const std::unique_ptr<Tokenizer> tokenizer = Must(Tokenizer::Load(folder));
  const auto text = [&](const Ids& ids, size_t count) {
    return tokenizer->Decode(TokenSpan(ids).first(count));
  };
  const TinyJob job(
      R"({"prompt": "hi"})",
      absl::StrCat(kSampling,
                   "model.vocab_size=463 sample.responses=30 data.tokenizer=", folder.string()));
  const std::vector<Ids> whole = SampleWith(job.config()).ids;
  // This stop string ends inside the fourth token of some response, and starts in its third.
  const auto spanning = [&](const Ids& ids) {
    return text(ids, 4).substr(text(ids, 3).size() - 1, 2);
  };
  const auto source = std::ranges::find_if(whole, [&](const Ids& ids) {
    return ids.size() == 7 && std::ranges::all_of(spanning(ids), absl::ascii_isalpha);
  });
  ASSERT_NE(source, whole.end());
  const std::string stop = spanning(*source);

  const Sampled stopped = SampleWith(job.config("sample.stop=[" + stop + ",zzzzzz]"));
  for (size_t i = 0; i < whole.size(); ++i) {
    size_t count = 1;
    while (count < whole[i].size() && !absl::StrContains(text(whole[i], count), stop)) ++count;
    EXPECT_EQ(stopped.ids[i], Ids(whole[i].begin(), whole[i].begin() + static_cast<int>(count)));
  }
  EXPECT_TRUE(stopped.finished[source - whole.begin()]);
  EXPECT_LE(stopped.ids[source - whole.begin()].size(), 4);
}

// A row of the cache is 2 layers x 2 heads x 4 x 8 bytes, for keys and for values. The longest
// prompt takes 8 rows and a response 7, which is 3,840 bytes.
TEST(SamplerTest, ABudgetThatHoldsNoResponseIsRefused) {
  const TinyJob job(RaggedPrompts(3), kSampling);
  EXPECT_TRUE(job.TryRun(absl::StrCat("sample.cache_gib=", 3841 * 0x1p-30)).ok());
  EXPECT_THAT(job.TryRun(absl::StrCat("dp=2 sample.cache_gib=", 3839 * 0x1p-30)),
              IsRefused("prompt of 9 tokens", "sample.cache_gib"));
}

TEST(SamplerTest, LogitsThatAreNotFiniteStopTheRun) {
  const TinyJob job(RaggedPrompts(3), kSampling);
  EXPECT_THAT(job.TryRun("sample.temperature=1e-320 dp=2").status().message(),
              HasSubstr("logits are not finite"));
}

}  // namespace
}  // namespace keel
