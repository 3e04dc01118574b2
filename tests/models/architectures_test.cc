// Each architecture against transformers, on every layout, and through a saved run.

#include <sstream>

#include <absl/strings/str_replace.h>

#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/thread_ranks.h"
#include "framework/runtime/verify/verify.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::HasSubstr;

fs::path Fixture(const std::string& name) { return "tests/data/architectures/" + name; }

Config JobFor(const fs::path& model, const std::string& settings = "") {
  Config config;
  config.SetString("model.path", model.string());
  Apply(
      "data.train=tests/data/losses/rows.jsonl run.peak_flops=1 trainer.steps=1 "
      "optimizer.lr=0.01 " +
          settings,
      config);
  return config;
}

class ArchitectureTest : public testing::TestWithParam<std::string> {
 protected:
  absl::Status VerifyOn(const VerifyRequest& request, const std::string& settings) const {
    std::ostringstream table;
    return Verify(
        JobFor(Fixture(GetParam()), "trainer.steps=2 optimizer.weight_decay=0.1 " + settings),
        request, LaunchThreads, table);
  }
};

TEST_P(ArchitectureTest, HasTheLossAndGradientNormOfTransformers) {
  const Metrics expected = Must(ReadMetrics(Fixture(GetParam()) / "expected.jsonl"))[0];
  const Outcome run = Must(TryRun(JobFor(Fixture(GetParam()))));
  const Outcome narrow = Must(TryRun(JobFor(Fixture(GetParam()), "run.dtype=bfloat16")));
  for (const auto& [key, value] : expected.entries()) {
    EXPECT_NEAR(run[key], value, 1e-5) << key;
    EXPECT_NEAR(narrow[key], value, 0.03 * value) << key;
  }
}

TEST_P(ArchitectureTest, HasTheSameNumbersOnEveryLayout) {
  EXPECT_EQ(VerifyOn({{"tp=4,recompute=selective", "sp=3,pp=2,zero=1,micro_batch_tokens=1",
                       "cp=2,tp=2,zero=3,recompute=full", "dp=2,pp=2,zero=3"}},
                     ""),
            absl::OkStatus());
  EXPECT_EQ(VerifyOn({.layouts = {"tp=2,pp=2"}, .shrink = true},
                     "loss.name=reward data.train=tests/data/losses/pairs.jsonl"),
            absl::OkStatus());
}

TEST_P(ArchitectureTest, ASavedRunLoadsAsItEnded) {
  const TestFolder run;
  const Config config =
      JobFor(Fixture(GetParam()),
             "tp=2 pp=2 log.to=jsonl data.eval=tests/data/losses/rows.jsonl run.dir=" +
                 run.path().string());
  const RunLock lock = Must(RunLock::Take(run.path()));
  Must(LaunchThreads(Task::kTrain, Must(Job::Load(config, Purpose::kTrain))));
  EXPECT_NEAR(Must(TryRun(JobFor(run / "model")))["loss"],
              Must(ReadMetrics(run / kMetricsFile))[0].At("eval/loss"), 1e-5);
}

INSTANTIATE_TEST_SUITE_P(All, ArchitectureTest,
                         testing::Values("llama", "mistral", "qwen2", "qwen3", "gpt2",
                                         "gpt2_untied"),
                         [](const auto& info) { return info.param; });

absl::StatusOr<Job> LoadEdited(const std::string& name, std::string_view from, std::string_view to,
                               const std::string& settings = "") {
  const TestFolder model;
  fs::copy(Fixture(name), model.path());
  const std::string text = Must(ReadFile(model / "config.json"));
  EXPECT_THAT(text, HasSubstr(from));
  model.Write("config.json", absl::StrReplaceAll(text, {{from, to}}));
  return Job::Load(JobFor(model.path(), settings), Purpose::kTrain);
}

TEST(ArchitectureSettingsTest, AWindowShorterThanTheRowsIsRefused) {
  constexpr std::string_view kNone = "\"sliding_window\": null";
  constexpr std::string_view kSix = "\"sliding_window\": 6";
  EXPECT_THAT(LoadEdited("mistral", kNone, kSix),
              IsRefused("6 as its sliding_window", "data.max_length = 6"));
  EXPECT_EQ(LoadEdited("mistral", kNone, kSix, "data.max_length=6").status(), absl::OkStatus());
  EXPECT_EQ(LoadEdited("qwen2", kNone, kSix).status(), absl::OkStatus());
  EXPECT_FALSE(
      Must(LoadEdited("mistral", kNone, kNone)).model.architecture()->length_limit().has_value());
  EXPECT_TRUE(Must(LoadEdited("mistral", kNone, "\"other\": null"))
                  .model.architecture()
                  ->length_limit()
                  .has_value());
}

TEST(ArchitectureSettingsTest, AWindowLimitsTheRowsOnlyIfALayerHasIt) {
  constexpr std::string_view kAllFull = R"("layer_types": ["full_attention", "full_attention"])";
  constexpr std::string_view kMixed = R"("layer_types": ["full_attention", "sliding_attention"])";
  // Of two equal keys in config.json, the later one counts.
  const auto load = [](const std::string& name, std::string_view layers) {
    return LoadEdited(name, "\"vocab_size\"",
                      absl::StrCat(R"("use_sliding_window": true, "sliding_window": 6, )", layers,
                                   ", \"vocab_size\""));
  };
  for (const std::string name : {"qwen2", "qwen3", "mistral"}) {
    EXPECT_EQ(load(name, absl::StrCat(kAllFull, R"(, "max_window_layers": 0)")).status(),
              absl::OkStatus())
        << name;
    EXPECT_THAT(load(name, kMixed), IsRefused("6 as its sliding_window")) << name;
  }
  EXPECT_EQ(load("qwen2", R"("layer_types": null, "max_window_layers": 2)").status(),
            absl::OkStatus());
  EXPECT_THAT(load("qwen2", R"("layer_types": null, "max_window_layers": 1)"),
              IsRefused("6 as its sliding_window"));
}

TEST(ArchitectureSettingsTest, AModelWithAnUnusedWindowCanBeShrunk) {
  const TinyJob job(RaggedRows(2, 1),
                    "model.name=qwen2 model.use_sliding_window=true model.sliding_window=2 "
                    "model.max_window_layers=0 model.layer_types=[full_attention,full_attention] "
                    "trainer.steps=1");
  std::ostringstream table;
  EXPECT_EQ(Verify(job.config(), {.layouts = {"micro_batch_tokens=1"}, .shrink = true},
                   LaunchThreads, table),
            absl::OkStatus());
}

TEST(ArchitectureSettingsTest, Gpt2RefusesOtherMathsAndNotesDropout) {
  EXPECT_THAT(LoadEdited("gpt2", "gelu_new", "relu"), IsRefused("activation_function"));
  EXPECT_THAT(LoadEdited("gpt2", "layer_idx\": false", "layer_idx\": true"),
              IsRefused("scale_attn_by_inverse_layer_idx"));
  EXPECT_THAT(Must(Job::Load(JobFor(Fixture("gpt2")), Purpose::kTrain)).notes,
              testing::Contains(HasSubstr("attn_pdrop, embd_pdrop and resid_pdrop")));
  const TestFolder folder;
  const fs::path rows = folder.Write("long.jsonl", IdsRow({1}, RandomIds(41, 1)));
  EXPECT_THAT(TryRun(JobFor(Fixture("gpt2"), "data.train=" + rows.string())),
              IsRefused("42 tokens", "41 as its n_positions"));
}

TEST(ArchitectureSettingsTest, CopiesOfQueryAndKeyNormsStayBitEqual) {
  TinyJob(RaggedRows(6, 1), "model.name=qwen3 run.dtype=float32 tp=2")
      .OnEngines("", [](Engine& engine, const Batch& batch) {
        for (int step = 0; step < 3; ++step) engine.Train(engine.Plan(batch), {.rate = 0.01});
        int norms = 0;
        for (const OwnedSlice& slice : engine.model().store().slices()) {
          if (!slice.parameter->name.ends_with("q_norm.weight") &&
              !slice.parameter->name.ends_with("k_norm.weight"))
            continue;
          const at::Tensor both = at::empty({2, slice.value.size(0)});
          engine.state().tp.AllGather(both, slice.value).Wait();
          EXPECT_TRUE(both[0].equal(both[1]));
          EXPECT_FALSE((both[0] == 1).any().item<bool>());
          ++norms;
        }
        EXPECT_EQ(norms, 4);
      });
}

}  // namespace
}  // namespace keel
