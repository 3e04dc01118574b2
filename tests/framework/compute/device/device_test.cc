// Whole jobs on a device that has a GPU's rules, over a back end that has NCCL's.

#include <absl/strings/str_join.h>

#include "framework/compute/device/rated_flops.h"
#include "tests/support/mirror_device.h"
#include "tests/support/runs.h"

namespace keel {
namespace {

using testing::HasSubstr;

constexpr const char* kOnMirror = " run.device=test_mirror ";
constexpr const char* kRagged =
    "trainer.steps=2 trainer.global_batch=5 budget=14 bucket_mib=0.01 trainer.head_chunk_tokens=9 "
    "optimizer.eps=1e-4 optimizer.weight_decay=0.1 model.tie_word_embeddings=true ";

// Step 3 logs, and the steps around it do not. The numbers are those of one rank on the CPU.
void ExpectSameNumbersAndNoStalls(const TinyJob& job, const std::string& layout) {
  const std::string steps = "trainer.steps=4 log.every=3 ";
  const TinyRun host(job);
  const TinyRun device(job);
  Must(host.Train(steps));
  Must(device.Train(steps + layout + kOnMirror, -1, [&](int rank, int64_t next) {
    const std::vector<std::string> stalls = TakeStalls();
    if (next == 1) return;
    EXPECT_EQ(stalls.empty(), next != 4)
        << "rank " << rank << " in step " << next - 1 << ": " << absl::StrJoin(stalls, ", ");
  }));
  EXPECT_TRUE(WithinTheBound(device.log(), host.log()));
  EXPECT_TRUE(Close(device.weights(), host.weights()));
}

class DeviceLayoutTest : public testing::TestWithParam<std::string> {};

TEST_P(DeviceLayoutTest, PassesUnderNcclsRulesAndAStepThatDoesNotLogNeverWaits) {
  const bool is_deep = GetParam().find("pp=") != std::string::npos;
  const TinyJob job(
      RaggedRows(7, 1),
      absl::StrCat(kRagged, "loss.name=dpo model.num_hidden_layers=", is_deep ? 4 : 1));
  ExpectSameNumbersAndNoStalls(job, GetParam());
}
INSTANTIATE_TEST_SUITE_P(Kinds, DeviceLayoutTest,
                         testing::Values("run.kernels.attention=plain run.kernels.adamw=plain",
                                         "dp=3", "sp=3 zero=1", "cp=3 zero=2",
                                         "tp=4 recompute=selective", "dp=2 zero=3 recompute=full",
                                         "pp=4", "pp=2 schedule=interleaved dp=2 zero=3",
                                         "sp=2 cp=2 run.kernels.attention=padded",
                                         "cp=2 tp=2 pp=2 zero=1"));

class DeviceJobTest : public testing::TestWithParam<std::string> {};

TEST_P(DeviceJobTest, StaysOnTheDevice) {
  const bool groups = GetParam().find("trainer.name=policy") != std::string::npos;
  const TinyJob job(groups ? RaggedRollouts(7) : RaggedRows(7, 2),
                    absl::StrCat(kRagged, "model.num_hidden_layers=1 ", GetParam()));
  ExpectSameNumbersAndNoStalls(job, "sp=2");
}
INSTANTIATE_TEST_SUITE_P(
    Kinds, DeviceJobTest,
    testing::Values("loss.label_smoothing=0.1 loss.z_loss=0.1 loss.report_entropy=true",
                    "model.name=qwen3", "loss.name=reward", "loss.name=distill loss.divergence=jsd",
                    "loss.name=test_pooled",
                    "loss.name=[ipo,orpo,cpo,simpo,hinge,robust_dpo,apo_zero,apo_down] "
                    "trainer.cache_reference=true",
                    "loss.name=[dpo,dft] loss.dft.on=chosen",
                    "loss.name=[dpo,exo_pair,nca_pair,bco_pair,sppo_hard,discopop,sigmoid_norm] "
                    "loss.dpo.ld_alpha=0.5",
                    "trainer.name=policy loss.name=[sapo,gmpo,dppo] loss.dppo.divergence=kl",
                    "trainer.name=policy loss.name=[grpo,gspo,cispo] loss.grpo.kl_coefficient=0.1 "
                    "loss.grpo.entropy_bonus=0.1"));

// A loss of batch scope runs on the host, so each step waits for its scores.
TEST(DeviceTest, ALossOfBatchScopeGivesTheNumbersOfTheCpu) {
  const TinyJob job(RaggedRows(7, 2), "loss.name=aot model.num_hidden_layers=2");
  const Outcome host = job.Run();
  for (const char* layout : {"dp=2 zero=3", "sp=2 pp=2 budget=8"}) {
    const Outcome device = job.Run(absl::StrCat(layout, kOnMirror));
    EXPECT_NEAR(device["loss"], host["loss"], 1e-12);
    EXPECT_TRUE(Close(device.gradients, host.gradients));
  }
}

TEST(DeviceTest, SgdNeverWaitsEither) {
  ExpectSameNumbersAndNoStalls(
      TinyJob(RaggedRows(5, 1), "optimizer.name=sgd optimizer.momentum=0.9"), "");
}

TEST(DeviceTest, GlooCarriesItsTensorsAndACheckpointMovesToTheCpuAndBack) {
  TinyJob job(RaggedRows(7, 1), absl::StrCat(kRagged, "trainer.steps=4 checkpoint.every=1"));
  const TinyRun unbroken(job.WithEvaluation());
  const TinyRun moved(job);
  Must(unbroken.Train());
  moved.TrainThrough(2, absl::StrCat("backend=gloo cp=2 tp=2 zero=3", kOnMirror));
  moved.TrainThrough(3);
  Must(moved.Train(absl::StrCat("backend=gloo pp=2 sp=2", kOnMirror)));
  EXPECT_TRUE(WithinTheBound(moved.log(), unbroken.log()));
  EXPECT_TRUE(Close(moved.weights(), unbroken.weights()));
}

TEST(DeviceTest, InBfloat16ItFollowsTheCpu) {
  const TinyJob job(RaggedRows(7, 1), "run.dtype=bfloat16 loss.name=dpo");
  EXPECT_NEAR(job.Run(absl::StrCat("cp=2 zero=3", kOnMirror))["grad_norm"] / job.Run()["grad_norm"],
              1, 0.02);
}

TEST(DeviceTest, SkippedStepsAreFoundWhenAStepLogs) {
  const TinyJob job(
      RaggedRows(7, 1),
      absl::StrCat("loss.name=dpo trainer.name=test_poisoning trainer.steps=9 log.every=6 ",
                   "trainer.poisoned=[2,3] optimizer.max_skipped_steps=2 model.num_hidden_layers=1",
                   kOnMirror));
  const TinyRun run(job);
  EXPECT_THAT(run.Train().message(), HasSubstr("not finite at step 3 and the 1 before it"));
  EXPECT_TRUE(std::isfinite(run.log().at(0).At("loss")));
}

TEST(DeviceTest, MemoryAndMfuAreTheDevicesOwn) {
  const TinyJob job(RaggedRows(7, 1), kOnMirror);
  const auto operations = [](const Outcome& run, double peak) {
    return run["perf/mfu"] * run["perf/step_seconds"] * peak;
  };
  const Outcome rated = job.Run("run.peak_flops=0 dp=2");
  EXPECT_EQ(rated["perf/peak_memory_bytes"], 12345);
  EXPECT_NEAR(operations(rated, 2 * 1e6) / operations(job.Run("run.device=cpu"), 1e9), 1, 1e-9);

  EXPECT_EQ(RatedBfloat16Flops("NVIDIA H100 80GB HBM3"), 989e12);
  EXPECT_EQ(RatedBfloat16Flops("NVIDIA H100 PCIe"), 756e12);
  EXPECT_EQ(RatedBfloat16Flops("NVIDIA A100-SXM4-80GB"), 312e12);
  for (const char* name : {"NVIDIA RTX A1000", "NVIDIA A100-SXM4-40GB MIG 1g.5gb", "Tesla T4"})
    EXPECT_EQ(RatedBfloat16Flops(name), std::nullopt);
}

TEST(DeviceTest, AGpuThatGoesUnusedIsMentioned) {
  const TestFolder devices;
  EXPECT_EQ(NoteOnUnusedGpu(devices.path()), std::nullopt);
  devices.Write("nvidiactl", "");
  if (FindDevice("cuda").ok()) GTEST_SKIP() << "this machine's GPU is used";
  EXPECT_THAT(
      NoteOnUnusedGpu(devices.path()).value_or(""),
      HasSubstr(Registry<Device>::entries().contains("cuda") ? "finds no GPU" : "`make cuda`"));
}

}  // namespace
}  // namespace keel
