#include "tests/support/jobs.h"
#include "tests/support/ranks.h"

namespace keel {
namespace {

TEST(AllReduceTest, ABucketIsSummedWhileEarlierOnesAreStillOpen) {
  OnRanks(Along(&Axes::dp, 2), [](const ParallelState& state) {
    Parameter early = {.shape = {3}};
    Parameter late = {.shape = {2, 2}};
    const Bundle first = {&early};
    const Bundle second = {&late};
    Config config;

    const auto store = Must(Registry<GradientSync>::Make("all_reduce", config.Section("parallel")))
                           ->MakeStore({{&first, &second}, state.replicas, at::kDouble});
    store->BeginGradients();
    late.grad.add_(1 + state.place.dp);
    store->CloseGradients(second, /*last=*/false);
    late.grad.add_(10);
    store->CloseGradients(second, /*last=*/true);

    // The sum arrives with no further call on the store.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (!(late.grad == 23).all().item<bool>()) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    }
    early.grad.add_(1);
    store->CloseGradients(first, /*last=*/true);
    store->FinishGradients();
    EXPECT_TRUE(store->slices()[0].grad.equal(at::full({3}, 2.0, at::kDouble)));
  });
}

TEST(AllReduceTest, ARunRepeatsBitForBit) {
  const TinyJob job(RaggedRows(12, 1),
                    "run.dtype=float32 loss.name=dpo trainer.steps=3 dp=3 sp=2 "
                    "budget=10 bucket_mib=0.001");
  EXPECT_TRUE(Identical(job.Run().weights, job.Run().weights));
}

}  // namespace
}  // namespace keel
