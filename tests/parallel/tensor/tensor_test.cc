#include <cmath>

#include "framework/training/engine/gradient_norm.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

TEST(TensorTest, EachElementCountsOnceInTheNorm) {
  TinyJob(RaggedRows(1, 1)).OnEngines("tp=2", [](Engine& engine, const Batch& /*batch*/) {
    for (const OwnedSlice& slice : engine.model().store().slices()) {
      slice.grad.zero_();
      if (slice.parameter->name == "lm_head.weight") slice.grad[0] = 3 / std::sqrt(2.0);
      if (slice.parameter->name == "model.norm.weight") slice.grad[0] = 4;
    }
    EXPECT_NEAR(GradientNorm(engine.model()).item<double>(), 5, 1e-12);
  });
}

TEST(TensorTest, CopiesStayBitEqual) {
  const TinyJob job(RaggedRows(6, 1),
                    "run.dtype=float32 model.num_key_value_heads=1 model.mlp_bias=true");
  for (const char* layout : {"tp=2", "tp=4 dp=2 zero=2"}) {
    job.OnEngines(layout, [](Engine& engine, const Batch& batch) {
      for (int step = 0; step < 3; ++step) engine.Train(engine.Plan(batch), {.rate = 0.01});
      for (const Bundle& bundle : engine.model().model().bundles())
        engine.model().store().Acquire(bundle);
      int copies = 0;
      for (const Parameter& parameter : engine.model().model().parameters()) {
        if (parameter.shard.dim) continue;
        const at::Tensor largest = parameter.value.clone();
        engine.state().world.AllReduce(largest, Reduce::kMax).Wait();
        EXPECT_TRUE(largest.equal(parameter.value)) << parameter.name;
        ++copies;
      }
      EXPECT_EQ(copies,
                2 * 5 + 1);  // Two norms, keys, values and a bias a layer, and the last norm.
    });
  }
}

TEST(TensorTest, AZeroHeadGivesTheLogOfTheWholeVocabulary) {
  const TinyJob job(RaggedRows(3, 1), "model.initializer_range=0");
  EXPECT_NEAR(job.Run("tp=4")["loss"], 3.610918, 5e-7);
}

TEST(TensorTest, AnyVocabularyAnyKeyHeadsAndFewerTokensThanRanks) {
  ExpectAsOnOneRank(TinyJob(IdsRow({1, 2}, {0, 2}), "model.vocab_size=3 model.intermediate_size=3"),
                    {"tp=4", "tp=4 zero=3 dp=2"});
  ExpectAsOnOneRank(
      TinyJob(RaggedRows(3, 1), "model.num_attention_heads=12 model.num_key_value_heads=3"),
      {"tp=2", "tp=3", "tp=6", "tp=2 sp=4"});
}

}  // namespace
}  // namespace keel
