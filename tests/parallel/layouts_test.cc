// The promise over the whole mesh. `make test` leaves out the suites named Exhaustive.

#include <absl/strings/str_join.h>

#include "framework/core/base/random.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

using Case = std::tuple<std::string, std::string>;  // A loss and a layout.

// Batches of 7, 4 and 7 ragged rows. Nothing divides evenly but the query heads.
absl::Status VerifyRagged(const std::string& loss, const std::string& layout, uint64_t seed) {
  TinyJob job(RaggedRows(11, seed),
              "trainer.global_batch=7 data.shuffle=true budget=9 bucket_mib=0.01 "
              "trainer.head_chunk_tokens=9 optimizer.weight_decay=0.1 model.num_hidden_layers=5 "
              "model.num_attention_heads=12 model.intermediate_size=23");
  const std::string model =
      seed % 2 == 0 ? " model.num_key_value_heads=3 model.tie_word_embeddings=true"
                    : " model.num_key_value_heads=4 model.attention_bias=true model.mlp_bias=true";
  return job.WithEvaluation().Verify({layout}, "loss.name=" + loss + model);
}

// Each axis alone, and each pair, at size 2. `zero` gives the ZeRO stages for two axes' numbers.
std::vector<std::string> AxesAndPairs(std::vector<int> (*zero)(size_t, size_t)) {
  constexpr std::array kRecompute = {"none", "selective", "full"};
  std::vector<std::string> layouts;
  for (size_t i = 0; i < kAxes.size(); ++i) {
    for (size_t j = i; j < kAxes.size(); ++j) {
      const std::string second = i == j ? "" : absl::StrCat(kAxes[j].name, "=2,");
      for (const int stage : zero(i, j)) {
        layouts.push_back(absl::StrCat(kAxes[i].name, "=2,", second, "zero=", stage,
                                       ",recompute=", kRecompute[layouts.size() % 3]));
      }
    }
  }
  return layouts;
}

// Every axis meets every other, and every ZeRO stage: i + j takes all five values modulo 5.
std::vector<std::string> Pairwise() {
  std::vector<std::string> layouts = AxesAndPairs(
      [](size_t i, size_t j) { return std::vector{static_cast<int>((i + j) % 5 % 4)}; });
  // tp and pp alone leave ZeRO no replicas to shard over.
  for (std::string& layout : layouts) {
    const bool alone = layout.starts_with("tp") || layout.starts_with("pp");
    if (alone && layout.find("zero=0") == std::string::npos) layout.insert(0, "dp=2,");
  }
  layouts.emplace_back("dp=2,sp=2,cp=2,tp=2,pp=2,zero=3");
  // The others talk through shared memory.
  layouts.emplace_back("sp=2,cp=2,zero=3,backend=gloo");
  layouts.emplace_back("dp=2,tp=2,pp=2,backend=gloo");
  return layouts;
}

std::vector<std::string> Everything() {
  std::vector<std::string> layouts =
      AxesAndPairs([](size_t, size_t) { return std::vector{0, 1, 2, 3}; });
  for (int zero = 0; zero <= 3; ++zero) {
    layouts.push_back(absl::StrCat("dp=3,tp=2,pp=2,zero=", zero));
    layouts.push_back(absl::StrCat("dp=2,sp=2,cp=2,tp=2,pp=2,zero=", zero));
  }
  return layouts;
}

std::string CaseName(const testing::TestParamInfo<Case>& info) {
  std::string name = absl::StrCat(std::get<0>(info.param), "_", std::get<1>(info.param));
  std::erase(name, '=');
  std::ranges::replace(name, ',', '_');
  return name;
}

class MeshTest : public testing::TestWithParam<Case> {};

TEST_P(MeshTest, GivesTheNumbersOfOneRank) {
  const auto& [loss, layout] = GetParam();
  // The two losses get the two models, by turns.
  const uint64_t seed = RandomStream(0, layout).Bits(0) % 1000 + (loss == "dpo" ? 1 : 0);
  EXPECT_EQ(VerifyRagged(loss, layout, seed), absl::OkStatus());
}

auto Losses() { return testing::Values("cross_entropy", "dpo"); }

INSTANTIATE_TEST_SUITE_P(Pairwise, MeshTest,
                         testing::Combine(Losses(), testing::ValuesIn(Pairwise())), CaseName);
INSTANTIATE_TEST_SUITE_P(Exhaustive, MeshTest,
                         testing::Combine(Losses(), testing::ValuesIn(Everything())), CaseName);

class RandomLayoutTest : public testing::TestWithParam<int> {};

TEST_P(RandomLayoutTest, GivesTheNumbersOfOneRank) {
  const RandomStream random(GetParam(), "layout");
  uint64_t draws = 0;
  const auto pick = [&]<typename T>(std::initializer_list<T> choices) {
    return choices.begin()[random.Bits(draws++) % choices.size()];
  };
  Layout layout;
  do {
    for (const auto& [name, axis] : kAxes) layout.size.*axis = pick({1, 1, 2, 3, 4});
  } while (layout.ranks() < 3 || layout.ranks() > 12);
  layout.zero = pick({0, 1, 2, 3});
  layout.recompute = pick({Recompute::kNone, Recompute::kSelective, Recompute::kFull});
  const std::vector<std::string> parts = {
      layout.ToString(), absl::StrCat("micro_batch_tokens=", pick({1, 7, 20, 2048})),
      absl::StrCat("order=", pick({"tp-sp-cp-dp-pp", "pp-dp-cp-sp-tp", "cp-pp-tp-dp-sp"})),
      absl::StrCat("schedule=", layout.size.pp <= 2 ? pick({"auto", "interleaved"}) : "auto"),
      absl::StrCat("backend=", GetParam() % 4 == 3 ? "gloo" : "auto")};
  EXPECT_EQ(VerifyRagged(pick({"cross_entropy", "dpo", "test_pooled"}), absl::StrJoin(parts, ","),
                         GetParam()),
            absl::OkStatus());
}

INSTANTIATE_TEST_SUITE_P(Seeded, RandomLayoutTest, testing::Range(0, 8));
INSTANTIATE_TEST_SUITE_P(Exhaustive, RandomLayoutTest, testing::Range(8, 60));

}  // namespace
}  // namespace keel
