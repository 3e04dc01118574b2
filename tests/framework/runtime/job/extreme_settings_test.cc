// Settings at the edge of their range work, or get an error that names the user's own key.

#include "tests/support/jobs.h"

namespace keel {
namespace {

TEST(ExtremeSettingsTest, AHeadThatIsTooWideByDefaultIsBlamedOnHiddenSize) {
  const auto load = [](int width) {
    const std::string toml = absl::StrCat(
        "[model]\nhidden_size = ", width,
        "\nnum_attention_heads = 2\nvocab_size = 8\nintermediate_size = 8\nnum_hidden_layers = 1");
    return Job::Load(Must(Config::Parse(toml, "mine.toml")), Purpose::kPlan);
  };
  EXPECT_THAT(load(200'000),
              IsRefused("mine.toml:2: model.hidden_size = 200000", "100000 wide", "65536"));
  // The ranks of a job read its resolved config, in which head_dim is written out.
  Config resolved = Must(Config::Parse(Must(load(2 * 65536)).resolved_config, "resolved.toml"));
  Must(Settings::Read(resolved));
}

TEST(ExtremeSettingsTest, AnUpdateThatOverflowsFloat32IsRefused) {
  const TinyJob job(RaggedRows(2, 1), "run.dtype=float32");
  for (const char* name : {"sgd", "adamw"}) {
    for (const char* key : {"optimizer.lr", "optimizer.weight_decay"}) {
      EXPECT_THAT(job.TryRun(absl::StrCat("optimizer.name=", name, " ", key, "=1e39")),
                  IsRefused(absl::StrCat(key, " = 1e39 must be at most 3.4e38")));
    }
  }
}

TEST(ExtremeSettingsTest, AClipBeyondFloat32DoesNotClip) {
  const TinyJob job(RaggedRollouts(2), "run.dtype=float32 loss.name=grpo");
  EXPECT_TRUE(Identical(job.Run("loss.clip_high=1e39 optimizer.clip_norm=1e39").weights,
                        job.Run("loss.clip_high=1e9 optimizer.clip_norm=1e9").weights));
}

}  // namespace
}  // namespace keel
