// Matmuls are bfloat16; weights, gradients, sums and log-probabilities stay float32.

#include "framework/compute/kernels/layers.h"
#include "framework/compute/kernels/linear.h"
#include "tests/support/jobs.h"
#include "tests/support/ranks.h"

namespace keel {
namespace {

// In bfloat16 itself, 256 + 1 is 256.
TEST(Bfloat16Test, FiveHundredAndTwelveGradientsOfOneAddUp) {
  for (const int zero : {0, 1, 2, 3}) {
    OnRanks(Along(&Axes::dp, 2), [&](const ParallelState& state) {
      Parameter table = {.shape = {1, 2}};
      Parameter matrix = {.shape = {2, 1}};
      const Bundle bundle = {&table, &matrix};
      Config none;
      const auto store =
          Must(Registry<GradientSync>::Make(zero == 0 ? "all_reduce" : "zero", none.Section("")))
              ->MakeStore({{&bundle}, state.replicas, at::kBFloat16, false, zero});
      const at::Tensor ones = at::ones({1, 2}, at::kBFloat16);
      store->BeginGradients();
      for (int i = 0; i < 512; ++i) {
        store->Acquire(bundle);
        store->OpenGradients(bundle);
        if (state.place.dp == 0 || i == 0) {
          Embedding(IndexTensor({0}), table).backward(ones);
          Linear({ones.slice(1, 1)}, {{&matrix}}).backward(ones);
        }
        store->Release(bundle);
        store->CloseGradients(bundle, i == 511);
      }
      store->FinishGradients();
      for (const OwnedSlice& slice : store->slices())
        EXPECT_TRUE((slice.grad == 512 + 1).all().item<bool>());
    });
  }
}

TEST(Bfloat16Test, UpdatesTooSmallForBfloat16AreKept) {
  const TinyJob job(RaggedRows(4, 1),
                    "run.dtype=bfloat16 optimizer.lr=1e-5 optimizer.eps=1e-12 dp=2");
  for (const char* layout : {"zero=0", "zero=1", "zero=3"}) {
    // Adam's first update is the rate itself, and bfloat16's spacing near 1 is 0.004.
    const at::Tensor moved = (job.Run(layout).weights.at("model.norm.weight") - 1).abs();
    EXPECT_TRUE(at::allclose(moved, at::full_like(moved, 1e-5), 0.01, 0)) << layout;
  }
}

TEST(Bfloat16Test, FollowsFloat32OnEveryKindOfLayout) {
  const TinyJob job(RaggedRows(8, 1), "trainer.steps=8 optimizer.lr=0.003");
  for (const char* loss : {"loss.name=cross_entropy ", "loss.name=dpo "}) {
    const Outcome wide = job.Run(absl::StrCat(loss, "run.dtype=float32"));
    ASSERT_LT(wide.steps.back().At("loss"), 0.9 * wide["loss"]);
    for (const char* layout :
         {"", "sp=2 zero=3 recompute=full", "cp=2 tp=2 zero=1", "pp=2 dp=2 zero=2 budget=20"}) {
      const Outcome narrow = job.Run(absl::StrCat(loss, "run.dtype=bfloat16 ", layout));
      EXPECT_NE(narrow["grad_norm"], wide["grad_norm"]);
      // bfloat16 has 8 bits, so each rounding is up to 0.4%.
      EXPECT_NEAR(narrow["grad_norm"] / wide["grad_norm"], 1, 0.02) << loss << layout;
      for (size_t i = 0; i < wide.steps.size(); ++i) {
        EXPECT_NEAR(narrow.steps[i].At("loss") / wide.steps[i].At("loss"), 1, 0.02)
            << loss << layout;
      }
    }
  }
}

}  // namespace
}  // namespace keel
