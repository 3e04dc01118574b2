// Each architecture against transformers, on every layout, and through a saved run.

#include <sstream>

#include <absl/strings/str_replace.h>

#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/thread_ranks.h"
#include "framework/runtime/verify/verify.h"
#include "framework/runtime/weights/safetensors.h"
#include "tests/support/families.h"
#include "tests/support/runs.h"
#include "tests/support/sampled_jobs.h"

namespace keel {
namespace {

using testing::HasSubstr;

class ArchitectureTest : public testing::TestWithParam<std::string> {
 protected:
  absl::Status VerifyOn(const VerifyRequest& request, const std::string& settings) const {
    std::ostringstream table;
    return Verify(JobOnModel(FamilyFixture(GetParam()),
                             "trainer.steps=2 optimizer.weight_decay=0.1 " + settings),
                  request, LaunchThreads, table);
  }
};

// The first line of expected.jsonl is for SFT, and the second for DPO, which shares prompts.
TEST_P(ArchitectureTest, HasTheLossAndEveryGradientOfTransformers) {
  const fs::path model = FamilyFixture(GetParam());
  const std::vector<Metrics> expected = Must(ReadMetrics(model / "expected.jsonl"));
  const Outcome run = Must(TryRun(JobOnModel(model)));
  const Outcome narrow = Must(TryRun(JobOnModel(model, "run.dtype=bfloat16")));
  const Outcome pairs = Must(TryRun(JobOnModel(model, kDpoOnPairs)));
  for (const char* key : {"loss", "grad_norm"}) {
    EXPECT_NEAR(run[key], expected[0].At(key), 1e-5) << key;
    EXPECT_NEAR(pairs[key], expected[1].At(key), 1e-5) << key;
  }
  // Some of these random models magnify rounding, in transformers too.
  const double norm = expected[0].At("grad_norm");
  const double their_error = std::abs(expected[0].At("bfloat16_grad_norm") - norm);
  EXPECT_NEAR(narrow["loss"], expected[0].At("loss"), 0.03 * expected[0].At("loss"));
  EXPECT_NEAR(narrow["grad_norm"], norm, std::max(0.03 * norm, 2 * their_error));
  const NamedTensors gradients =
      Must(SafetensorsFile::Open(model / "gradients.safetensors")).tensors();
  ASSERT_EQ(run.gradients.size(), gradients.size());
  for (const auto& [name, gradient] : gradients)
    EXPECT_LT((run.gradients.at(name) - gradient).abs().max().item<double>(), 1e-5) << name;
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
      JobOnModel(FamilyFixture(GetParam()),
                 "tp=2 pp=2 log.to=jsonl data.eval=tests/data/losses/rows.jsonl run.dir=" +
                     run.path().string());
  const RunLock lock = Must(RunLock::Take(run.path()));
  Must(LaunchThreads(Task::kTrain, Must(Job::Load(config, Purpose::kTrain))));
  EXPECT_NEAR(Must(TryRun(JobOnModel(run / "model")))["loss"],
              Must(ReadMetrics(run / kMetricsFile))[0].At("eval/loss"), 1e-5);
}

INSTANTIATE_TEST_SUITE_P(All, ArchitectureTest,
                         testing::Values("llama", "mistral", "qwen2", "qwen3", "gpt2",
                                         "gpt2_untied", "mistral_window", "qwen2_window",
                                         "qwen3_yarn", "smollm3", "granite", "olmo2", "olmo3",
                                         "phi3", "phi4_mini", "gemma2", "gemma3_text", "gemma3",
                                         "qwen3_moe", "mixtral", "mixtral_stacked", "olmoe"),
                         [](const auto& info) { return info.param; });

class AttentionOptionsTest : public ArchitectureTest {};

// The stand-in GPU calls flash attention or cuDNN, of which only the first has windows.
TEST_P(AttentionOptionsTest, HoldUnderSharedPromptsOnEveryLayoutAndKernel) {
  EXPECT_EQ(VerifyOn({{"cp=3,sp=2", "run.kernels.attention=plain", "run.device=test_mirror",
                       "run.device=test_mirror,cp=2,run.kernels.attention=padded"}},
                     absl::StrCat(kDpoOnPairs, "trainer.steps=1")),
            absl::OkStatus());
}

TEST_P(AttentionOptionsTest, HoldInTheSamplersCache) {
  TinyJob job(RaggedPrompts(4),
              "trainer.name=online sample.responses=2 sample.max_tokens=7 sample.max_sequences=3");
  const Sampled sampled = SampleWith(job.WithModel(FamilyFixture(GetParam())).config());
  EXPECT_TRUE(Close(sampled.log_probs, sampled.training_log_probs));
  EXPECT_EQ(SampleWith(job.config("tp=2 pp=2")).ids, sampled.ids);
}

INSTANTIATE_TEST_SUITE_P(Kinds, AttentionOptionsTest,
                         testing::Values("gemma2", "gemma3_text", "granite"),
                         [](const auto& info) { return info.param; });

// The prompts have 1, 5, 9 and 4 tokens, and the switch is at 9. A token's log-probability is the
// one that a training pass gives it as the last token of the sequence so far.
TEST(LongRopeTest, SamplingSwitchesWhenTheSequenceSoFarPassesTheOriginalContext) {
  TinyJob job(RaggedPrompts(4),
              "trainer.name=online sample.responses=2 sample.max_tokens=8 sample.max_sequences=3");
  const Sampled sampled = SampleWith(job.WithModel(FamilyFixture("phi3")).config());
  const Sampled cut = SampleWith(job.config("data.max_length=9"));
  EXPECT_TRUE(Close(cut.log_probs, cut.training_log_probs));
  int64_t token = 0;
  int64_t after_switch = 0;
  for (size_t i = 0; i < sampled.ids.size(); ++i) {
    for (int64_t seen = 1 + static_cast<int64_t>(i / 2) * 4 % 9; const int id : sampled.ids[i]) {
      const auto gap =
          (sampled.log_probs - sampled.training_log_probs)[token++].abs().item<double>();
      if (seen++ <= 9) continue;
      EXPECT_LT(gap, 1e-10) << "token " << id << " of response " << i;
      ++after_switch;
    }
  }
  EXPECT_GT(after_switch, 10);
  EXPECT_EQ(SampleWith(job.config("dp=2 pp=2 sample.max_sequences=9")).ids, sampled.ids);
}

TEST(FusedWeightsTest, EachTpRankHoldsOnlyItsPartOfEachSection) {
  for (const char* name : {"phi3", "gpt2"}) {
    TinyJob(RaggedRows(2, 1), "tp=2")
        .WithModel(FamilyFixture(name))
        .OnEngines("", [](Engine& engine, const Batch&) {
          for (const OwnedSlice& slice : engine.model().store().slices()) {
            const std::vector<int64_t>& shape = slice.parameter->shape;
            if (slice.parameter->is_linear) {
              EXPECT_NEAR(slice.value.numel(), shape[0] * shape[1] / 2.0,
                          std::max(shape[0], shape[1]))
                  << slice.parameter->name;
            }
          }
        });
  }
}

TEST(FusedWeightsTest, CheckpointsAdaptersAndMuonFollowTheSections) {
  for (const char* settings :
       {"model.name=phi3 optimizer.name=muon", "model.name=phi3 model.sliding_window=3"}) {
    const TinyJob job(RaggedRows(7, 1),
                      absl::StrCat(settings, " trainer.steps=4 optimizer.eps=1e-4"));
    const TinyRun unbroken(job);
    const TinyRun moved(job);
    Must(unbroken.Train());
    moved.TrainThrough(1, "tp=2 dp=3 zero=1");
    moved.TrainThrough(2, "tp=4");
    moved.TrainThrough(3, "tp=2 dp=2");
    Must(moved.Train("dp=2 tp=2 zero=3"));
    EXPECT_TRUE(Close(moved.weights(), unbroken.weights())) << settings;
  }
  EXPECT_EQ(TinyJob(RaggedRows(5, 1), "model.name=phi3 lora.rank=2 trainer.steps=2")
                .Verify({"tp=2", "tp=4"}),
            absl::OkStatus());
}

absl::StatusOr<Job> LoadEdited(const std::string& name, std::string_view from, std::string_view to,
                               const std::string& settings = "") {
  const TestFolder model;
  fs::copy(FamilyFixture(name), model.path());
  const std::string text = Must(ReadFile(model / "config.json"));
  EXPECT_THAT(text, HasSubstr(from));
  model.Write("config.json", absl::StrReplaceAll(text, {{from, to}}));
  return Job::Load(JobOnModel(model.path(), settings), Purpose::kTrain);
}

// Of two equal keys in config.json, the later one counts.
absl::StatusOr<Job> LoadWithKeys(const std::string& name, std::string_view keys) {
  return LoadEdited(name, "\n}", absl::StrCat(", ", keys, "}"));
}

TEST(ArchitectureSettingsTest, WindowsGoToTheLayersThatTransformersGivesThem) {
  const auto windows = [](const std::string& name, std::string_view keys) {
    const ModelShape shape = Must(LoadWithKeys(name, keys)).shapes.front();
    return std::pair(shape.window_layers, shape.window);
  };
  using testing::Pair;
  EXPECT_THAT(windows("qwen2", R"("sliding_window": 6)"), Pair(0, 0));
  EXPECT_THAT(windows("mistral", R"("sliding_window": 6)"), Pair(2, 6));
  EXPECT_EQ(Must(LoadEdited("mistral", "\"sliding_window\"", "\"other\"")).shapes.front().window,
            4096);
  const std::string on = R"("use_sliding_window": true, "sliding_window": 6, )";
  for (const char* name : {"qwen2", "qwen3", "mistral"}) {
    EXPECT_THAT(
        windows(
            name,
            on + R"("layer_types": ["full_attention", "full_attention"], "max_window_layers": 0)"),
        Pair(0, 0));
    EXPECT_THAT(windows(name, on + R"("layer_types": ["full_attention", "sliding_attention"])"),
                Pair(1, 6));
  }
  EXPECT_THAT(windows("qwen2", on + R"("layer_types": null, "max_window_layers": 2)"), Pair(0, 0));
  EXPECT_THAT(windows("qwen2", on + R"("layer_types": null, "max_window_layers": 1)"), Pair(1, 6));
  EXPECT_THAT(windows("gemma3_text", R"("layer_types": null, "sliding_window_pattern": 2)"),
              Pair(1, 3));
}

TEST(ArchitectureSettingsTest, OtherMathsIsRefusedByName) {
  for (const auto& [name, key, value] : std::vector<std::array<std::string, 3>>{
           {"llama", "partial_rotary_factor", "0.5"},
           {"llama", "hidden_act", R"("relu2")"},
           {"llama", "per_layer_config", R"({"0": {"head_dim": 2}})"},
           {"qwen3", "rope_scaling", R"({"rope_type": "dynamic", "factor": 2})"},
           {"qwen3", "rope_parameters", R"({"full_attention": {"rope_theta": 5}})"},
           {"olmo3", "layer_types", R"(["chunked_attention", "full_attention"])"},
           {"olmo3", "layer_types", R"(["sliding_attention"])"},
           {"phi3", "rope_scaling",
            R"({"type": "longrope", "long_factor": [1], "short_factor": [1, 1]})"},
           {"phi3", "layer_types", R"(["sliding_attention", "full_attention"])"},
           {"gemma2", "use_bidirectional_attention", "true"},
           {"gemma3_text", "attn_logit_softcapping", "50.0"},
           {"gemma3_text", "rope_parameters", R"({"rope_type": "default"})"},
           {"mixtral", "router_jitter_noise", "0.1"},
           {"mixtral", "num_experts_per_tok", "5"},
           {"olmoe", "sliding_window", "4"}}) {
    EXPECT_THAT(LoadWithKeys(name, absl::StrCat("\"", key, "\": ", value)), IsRefused(key)) << name;
  }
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
  EXPECT_THAT(Must(Job::Load(JobOnModel(FamilyFixture("gpt2")), Purpose::kTrain)).notes,
              testing::Contains(HasSubstr("attn_pdrop, embd_pdrop and resid_pdrop")));
  const TestFolder folder;
  const fs::path rows = folder.Write("long.jsonl", IdsRow({1}, RandomIds(41, 1)));
  EXPECT_THAT(TryRun(JobOnModel(FamilyFixture("gpt2"), "data.train=" + rows.string())),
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
