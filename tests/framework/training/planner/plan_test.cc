#include <tuple>

#include "framework/training/planner/estimate.h"
#include "framework/training/planner/layouts.h"
#include "framework/training/planner/nodes.h"
#include "tests/support/jobs.h"
#include "tests/support/traffic.h"

namespace keel {
namespace {

Estimate EstimateOf(const Config& config, const Workload& example) {
  const Job job = Must(Job::Load(config, Purpose::kPlan));
  return EstimateRank({.models = job.shapes,
                       .example = example,
                       .global_batch = job.settings.loop.global_batch,
                       .trained = job.trained_share,
                       .reference_shares_frozen = job.reference_is_initial_model},
                      job.settings.engine, job.settings.parallel.layout);
}

TEST(LayoutCheckTest, AnImpossibleLayoutNamesTheNearestThatWork) {
  const TinyJob job(RaggedRows(1, 1), "model.num_attention_heads=6");
  EXPECT_THAT(job.TryRun("tp=4"),
              IsRefused("parallel.tp = 4 does not divide 6 attention heads; 1, 2, 3 or 6 would",
                        "of 4 ranks that work: dp=2,tp=2 or sp=2,tp=2 or cp=2,tp=2"));
  EXPECT_THAT(job.TryRun("pp=4"), IsRefused("4 chunks of 2 layers", "dp=2,pp=2"));
  EXPECT_THAT(job.TryRun("pp=2 schedule=interleaved"), IsRefused("4 chunks of 2 layers", "dp=2"));
  EXPECT_THAT(job.TryRun("pp=2 chunk_layers=[2,1]"), IsRefused("adds up to 3"));
  EXPECT_THAT(job.TryRun("pp=2 chunk_layers=[2]"), IsRefused("must have 2 numbers"));
  EXPECT_THAT(job.TryRun("pp=2 schedule=accumulate"), IsRefused("\"1f1b\" can"));
  EXPECT_THAT(job.TryRun("zero=1 gradient_sync=all_reduce"), IsRefused("\"zero\" can"));
  EXPECT_THAT(job.TryRun("sp=2 cp=2 sp_attention=ring"), IsRefused("sp_attention"));
  EXPECT_THAT(job.TryRun("order=tp-tp-cp-dp-pp"), IsRefused("each axis once"));
}

// Rajbhandari et al. (2020) count 16 bytes a weight in mixed precision with Adam; gradients kept in
// float32 make that 2 + 4 + 12.
TEST(EstimateTest, ModelStateIsTheZeroPapersCount) {
  const TinyJob job("", "run.dtype=bfloat16 dp=8 model.num_hidden_layers=4000");
  const auto weights =
      static_cast<double>(Must(Job::Load(job.config(), Purpose::kPlan)).model.CountWeights());
  const std::array bytes = {18.0, 6 + 12 / 8.0, 2 + 16 / 8.0, 16 / 8.0};
  for (int zero = 0; zero <= 3; ++zero) {
    const Estimate estimate = EstimateOf(job.config(absl::StrCat("zero=", zero)), {8, 8, 36});
    EXPECT_NEAR(estimate.state_bytes / weights, bytes[zero], 0.01) << zero;
  }
}

// A layer here has 1,952 weights, and an adapter of rank 2 adds 2 x 232. A frozen weight takes 2
// bytes, and a trained one 18, or 14 under Muon. DPO's reference adds 2 for each trained one.
TEST(EstimateTest, FrozenWeightsCountOnceAndHaveNoState) {
  const TinyJob job("", "run.dtype=bfloat16 model.num_hidden_layers=4000");
  const auto bytes_a_layer = [&](const char* settings) {
    return EstimateOf(job.config(settings), {8, 8, 36}).state_bytes / 4000;
  };
  EXPECT_NEAR(bytes_a_layer("lora.rank=2 loss.name=dpo"), 2 * 1952 + 20 * 464, 10);
  EXPECT_NEAR(bytes_a_layer("optimizer.name=muon"), 14 * 1952, 10);
  EXPECT_NEAR(bytes_a_layer("trainer.freeze=*.mlp.*"), 2 * 1152 + 18 * 800, 10);
}

TEST(NodeCrossingsTest, CountsTheGroupsThatReachBeyondANode) {
  Config config;
  const auto mesh = Must(Registry<Mesh>::Make("grid", config.Section("")));
  const auto crossing = [&](const Axes& size) {
    return NodeCrossings(*mesh, size, 8)
        .NetworkBytes({.sp = 1, .cp = 2, .tp = 4, .pp = 8, .replicas = 16});
  };
  EXPECT_EQ(crossing({.dp = 2, .sp = 1, .cp = 1, .tp = 4, .pp = 1}), 0);
  EXPECT_EQ(crossing({.dp = 2, .sp = 1, .cp = 1, .tp = 4, .pp = 2}), 8);
  EXPECT_EQ(crossing({.dp = 2, .sp = 2, .cp = 1, .tp = 4, .pp = 1}), 16);
  EXPECT_EQ(crossing({.dp = 1, .sp = 1, .cp = 1, .tp = 16, .pp = 1}), 4);
  EXPECT_EQ(crossing({.dp = 4, .sp = 1, .cp = 1, .tp = 3, .pp = 1}), 4 + 16);
}

TEST(EstimateTest, BytesSentAreThoseThatARealStepSends) {
  const std::string rows = Repeated(IdsPair({}, RandomIds(129, 1), RandomIds(129, 2)), 4);
  const TinyJob job(rows, "loss.name=dpo trainer.global_batch=4 backend=test_counting budget=256");
  for (const char* layout : {"dp=2", "dp=2 zero=1", "dp=2 zero=2", "dp=2 zero=3", "sp=2", "cp=4",
                             "tp=2", "tp=2 recompute=selective", "sp=2 cp=2 recompute=full", "tp=4",
                             "pp=2 model.tie_word_embeddings=true model.vocab_size=50000"}) {
    int ranks = 0;
    Traffic traffic;
    job.OnEngines(layout, [&](Engine& engine, const Batch& batch) {
      const Group& world = engine.state().world;
      const auto take = [&] {
        world.Barrier();
        if (world.rank() == 0) std::tie(ranks, traffic) = std::pair(world.size(), TakeTraffic());
        world.Barrier();
      };
      // Under ZeRO-1 and ZeRO-2, only the first step gathers the frozen reference.
      engine.Train(engine.Plan(batch), {});
      take();
      engine.Train(engine.Plan(batch), {});
      take();
    });
    const Estimate estimate = EstimateOf(job.config(layout), {256, 256, 128 * 129});
    EXPECT_NEAR(estimate.sent_bytes / (traffic.bytes / ranks), 1, 0.05) << layout;
  }
}

TEST(EstimateTest, TheBusiestStagesGiveTheSameEstimateAsAllStages) {
  const TinyJob tiny("", "loss.name=dpo model.num_hidden_layers=41 budget=8");
  for (const char* settings :
       {"", "schedule=interleaved", "recompute=full zero=3", "pp=6 chunk_layers=[2,3,20,4,11,1]"}) {
    const Job job = Must(Job::Load(tiny.config(settings), Purpose::kPlan));
    const EngineSettings& engine = job.settings.engine;
    JobSize size = {job.shapes, {8, 8, 36}, 64};
    size.models.at(1).layers = 53;
    for (int pp = 1; pp <= 20; ++pp) {
      if (!engine.chunk_layers.empty() && pp != 6) continue;
      Layout layout = job.settings.parallel.layout;
      layout.size = {2, 1, 1, 1, pp};
      const Estimate quick = EstimateRank(size, engine, layout);
      const Estimate full =
          EstimateRank(size, engine, layout, AllStages(size.models, engine, layout.size));
      EXPECT_EQ(std::tie(quick.state_bytes, quick.activation_bytes, quick.sent_bytes, quick.flops),
                std::tie(full.state_bytes, full.activation_bytes, full.sent_bytes, full.flops))
          << settings << " pp=" << pp;
    }
  }
}

TEST(LayoutCheckTest, ModulesSupportTheLayoutsWithWhichTheConfigCanBeRead) {
  for (const char* modules :
       {"", "gradient_sync=all_reduce", "schedule=accumulate", "sp_attention=ring"}) {
    const TinyJob tiny("", modules);
    const Job job = Must(Job::Load(tiny.config(), Purpose::kPlan));
    for (const Axes& mesh : PossibleMeshes(4, job.layout_limits())) {
      for (const int zero : {0, 2}) {
        Config config = tiny.config(absl::StrCat("dp=", mesh.dp, " sp=", mesh.sp, " cp=", mesh.cp,
                                                 " tp=", mesh.tp, " pp=", mesh.pp, " zero=", zero));
        const Layout layout = {mesh, zero};
        EXPECT_EQ(job.settings.parallel.ModulesSupport(layout, job.settings.engine),
                  Settings::Read(config).ok())
            << modules << " " << layout.ToString();
      }
    }
  }
}

}  // namespace
}  // namespace keel
