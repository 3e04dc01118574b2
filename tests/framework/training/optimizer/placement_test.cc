// Optimizers whose work depends on where the parameters are: Muon, and any optimizer on the host.

#include <cmath>

#include "tests/support/mirror_device.h"
#include "tests/support/runs.h"

namespace keel {
namespace {

TEST(MuonTest, OrthogonalisesWholeMatricesOnEveryKindOfLayout) {
  const TinyJob job(RaggedRows(6, 1), "optimizer.name=muon optimizer.weight_decay=0.1");
  EXPECT_EQ(job.Verify({"dp=3", "dp=3,zero=3", "tp=4", "sp=2,tp=2,zero=1,run.device=test_mirror",
                        "cp=2,pp=2,zero=2"}),
            absl::OkStatus());
}

// Newton-Schulz leaves the singular values between about 0.7 and 1.2, and AdamW's first update is 1
// in every element. This matrix is 24 x 16.
TEST(MuonTest, UpdatesLinearLayersOrthogonallyAndTheRestAsAdamWDoes) {
  const TinyJob job(RaggedRows(16, 1), "optimizer.name=muon optimizer.adjust_lr=original");
  const NamedTensors before = job.Run("optimizer.lr=0").weights;
  const NamedTensors after = job.Run("tp=2 dp=2 zero=3").weights;
  const auto update = [&](const char* name) { return (after.at(name) - before.at(name)) / 0.01; };
  const at::Tensor values =
      at::linalg_svdvals(update("model.layers.0.mlp.up_proj.weight")) / std::sqrt(24.0 / 16);
  EXPECT_GT(values.min().item<double>(), 0.65);
  EXPECT_LT(values.max().item<double>(), 1.25);
  EXPECT_NEAR(update("lm_head.weight").abs().median().item<double>(), 1, 1e-3);
}

TEST(OffloadTest, TheStateIsOnTheHostAndTheNumbersStayTheSame) {
  for (const char* name : {"adamw", "muon"}) {
    const TinyJob job(RaggedRows(7, 1),
                      absl::StrCat("trainer.steps=4 optimizer.eps=1e-4 optimizer.name=", name));
    const std::string offloaded = "run.device=test_mirror optimizer.offload=true ";
    const TinyRun host(job);
    const TinyRun moved(job);
    Must(host.Train());
    moved.TrainThrough(1, offloaded + "dp=2 tp=2 zero=2");
    moved.TrainThrough(2, "run.device=test_mirror");
    Must(moved.Train(offloaded + "pp=2"));
    EXPECT_TRUE(WithinTheBound(moved.log(), host.log()));
    EXPECT_TRUE(Close(moved.weights(), host.weights()));

    Job loaded = Must(Job::Load(job.config(offloaded), Purpose::kTrain));
    loaded.settings.engine.device = Mirror();
    const std::unique_ptr<Engine> engine = Must(loaded.MakeEngine({}));
    EXPECT_FALSE(engine->model().store().slices().front().value.is_cpu());
    EXPECT_TRUE(engine->OptimizerState().per_weight.at("mean").front().is_cpu());
  }
}

}  // namespace
}  // namespace keel
