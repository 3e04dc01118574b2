// Keel against curves that make_expected.py and adapters.py recorded from TRL's trainers and from
// PyTorch's optimizers, in float32.

#include <cmath>

#include "tests/support/jobs.h"

namespace keel {
namespace {

class TrlTest : public testing::TestWithParam<std::string> {};

TEST_P(TrlTest, EveryStepMatches) {
  const std::string stem = "tests/data/" + GetParam();
  const std::vector<Metrics> expected = Must(ReadMetrics(stem + ".expected.jsonl"));
  for (const char* layout : {"", "dp=2 sp=2 budget=16", "cp=2 tp=2 pp=2 zero=3 budget=16"}) {
    Config config = Must(Config::Load(stem + ".toml"));
    Apply(layout, config);
    const Outcome run = Must(TryRun(config));
    ASSERT_EQ(run.steps.size(), expected.size());
    for (size_t i = 0; i < expected.size(); ++i) {
      for (const auto& [key, value] : expected[i].entries()) {
        // A reward is a small difference of large sums, so its error is not relative to it.
        const bool is_reward = key == "margin" || key.ends_with("_reward");
        EXPECT_NEAR(run.steps[i].At(key), value,
                    1e-4 * (is_reward ? 1 : std::min(std::abs(value), 1.0)))
            << key << " at step " << i + 1 << " " << layout;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cases, TrlTest,
                         testing::Values("peer/sft", "peer/dpo", "peer/sft_untied",
                                         "peer/sft_biased", "adapters/lora_sft",
                                         "adapters/lora_dpo", "adapters/lora_gpt2",
                                         "adapters/muon"),
                         [](const auto& info) { return fs::path(info.param).filename().string(); });

}  // namespace
}  // namespace keel
