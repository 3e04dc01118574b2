#include "framework/training/sampling/scheduler.h"

#include "framework/runtime/job/sizing.h"
#include "framework/training/planner/estimate.h"
#include "tests/support/sampled_jobs.h"

namespace keel {
namespace {

using Running = ResponseScheduler::Running;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

TEST(SchedulerTest, AnEndedResponseMakesRoomAtOnceAndAPromptIsPrefilledOnce) {
  ResponseScheduler scheduler({0, 6}, /*responses_per_prompt=*/3,
                              {.prompt_slots = 2, .response_slots = 2});
  EXPECT_THAT(scheduler.StartMore(), ElementsAre(Field(&Running::prompt, 0)));
  scheduler.End(1);
  scheduler.End(0);
  EXPECT_THAT(scheduler.StartMore(), ElementsAre(Field(&Running::prompt, 1)));
  scheduler.End(1);
  EXPECT_THAT(scheduler.StartMore(), IsEmpty());
  EXPECT_THAT(scheduler.running(),
              ElementsAre(Field(&Running::response, 2), Field(&Running::response, 4)));
  EXPECT_NE(scheduler.running()[0].prompt_slot, scheduler.running()[1].prompt_slot);
  EXPECT_EQ(scheduler.unfinished(), 3);
}

// 8 responses take 80 rows and 4 prompts 80 more. A ninth response would need two more prompts.
TEST(SchedulerTest, ThePlanHasAsManySlotsAsTheBudgetAndTheLimitAllow) {
  const CacheDemand demand = {
      .sequences = 100, .responses_per_prompt = 4, .prompt_tokens = 21, .response_tokens = 10};
  EXPECT_EQ(CachePlan::For(demand, {.bytes = 2090, .sequences = 50}, 10).rows(), 160);
  EXPECT_EQ(CachePlan::For(demand, {.bytes = 2100, .sequences = 50}, 10).response_slots, 9);
  EXPECT_EQ(CachePlan::For(demand, {.bytes = 1e9, .sequences = 50}, 10).response_slots, 50);
}

// 16 prompts of 8 responses have 128 x 256 rows, and 17 prompt slots 17 x 99 more. A row is 256
// bytes, and each response has 37 logits of 8 bytes.
TEST(SchedulerTest, ThePlannerCountsTheCache) {
  const Job job =
      Must(Job::Load(TinyJob("").config("loss.name=grpo reward.name=random"), Purpose::kPlan));
  JobSize size = SizeAtLength(job, 2, 0);
  size.sampling = SamplingSizeOf(job, 100, 0x1p30);
  const Estimate estimate = EstimateRank(size, job.settings.engine, {});
  EXPECT_EQ(estimate.sampling_bytes, (128 * 256 + 17 * 99) * 256 + 128 * 37 * 8);
  EXPECT_EQ(estimate.memory_bytes(), estimate.state_bytes + estimate.sampling_bytes);
  size.sampling = SamplingSizeOf(job, 100, 0x1p22);
  EXPECT_LT(EstimateRank(size, job.settings.engine, {}).sampling_bytes, 0x1p20 + 128 * 37 * 8);
}

}  // namespace
}  // namespace keel
