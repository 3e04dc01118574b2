// Every fast kernel against its reference, and what becomes of one that is wrong.

#include "framework/compute/kernels/choice.h"

#include <hwy/targets.h>

#include <ATen/Parallel.h>

#include "framework/compute/kernels/attention_kernel.h"
#include "framework/compute/kernels/layers.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// Only a model with this head_dim meets it.
constexpr int64_t kTrap = 10;

class SlightlyWrong : public AttentionKernel {
 public:
  std::string WhyUnsupported(const KernelUse& use) const override {
    return use.head_dims.front() == kTrap ? "" : "it lies in wait";
  }

  void Backward(const Qkv& in, const AttentionPlan& plan, const Attended& result,
                const at::Tensor& output_grad, const Qkv& grads) const override {
    AttentionKernel::Backward(in, plan, result, output_grad, grads);
    grads.k[-1].mul_(1.001);
  }
};
KEEL_REGISTER_KERNEL(AttentionKernel, "test_wrong", SlightlyWrong, c10::kCPU, 100);

int CheckEachKernel() {
  int checked = 0;
  for (const auto& [kind, family] : KernelFamily::All()) {
    for (const KernelFamily::Candidate& candidate : family.CandidatesFor(c10::kCPU)) {
      for (const at::ScalarType type : {at::kFloat, at::kDouble, at::kBFloat16}) {
        for (const std::vector<int64_t>& head_dims :
             {std::vector<int64_t>{2, 22}, {16, 48, 64, 112}}) {
          const KernelUse use = {c10::kCPU, type, head_dims};
          if (!candidate.kernel->WhyUnsupported(use).empty()) continue;
          EXPECT_EQ(family.Check(*candidate.kernel, use), absl::OkStatus())
              << kind << " " << candidate.name << " " << type;
          ++checked;
        }
      }
    }
  }
  return checked;
}

TEST(KernelChoiceTest, EachKernelAgreesWithItsReferenceOnOneThreadAndOnThree) {
  for (const int threads : {3, 1}) {
    at::set_num_threads(threads);
    EXPECT_GE(CheckEachKernel(), 31);
  }
}

TEST(KernelChoiceTest, SoDoTheVectorLoopsOfNarrowerProcessors) {
  const int64_t supported = hwy::SupportedTargets();
  for (const int64_t widest : {HWY_AVX2, HWY_SSE2}) {
    hwy::SetSupportedTargetsForTest(supported & ~(widest - 1));  // Lower bits are wider sets.
    EXPECT_GE(CheckEachKernel(), 31);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(KernelChoiceTest, AFloat32JobOnTheFastKernelsFollowsOneOnThePlain) {
  const TinyJob job(
      RaggedRows(8, 1) + IdsPair(RandomIds(70, 1), RandomIds(200, 2), RandomIds(97, 3)),
      "run.dtype=float32 loss.name=simpo model.head_dim=16 model.initializer_range=0.1");
  std::string plain;
  for (const auto& [kind, family] : KernelFamily::All())
    absl::StrAppend(&plain, " run.kernels.", kind, "=plain");
  const Outcome expected = job.Run(plain);
  for (const char* layout : {"run.kernels.attention=vector", "cp=3", "sp=2 tp=2"}) {
    for (const auto& [name, gradient] : job.Run(layout).gradients) {
      const at::Tensor& wanted = expected.gradients.at(name);
      EXPECT_LT(((gradient - wanted).norm() / wanted.norm()).item<double>(), 1e-4)
          << layout << " " << name;
    }
  }
}

TEST(KernelChoiceTest, ShapesThatTheVectorLoopsDoNotKnowGoToTheReference) {
  const KernelUse use;
  ASSERT_EQ(Must(ChooseKernels(use, {})).names.at("swiglu"), "vector");
  const at::Tensor x = use.Sample({3, 4, 10}, 0);
  EXPECT_TRUE(at::allclose(SwiGlu(x), at::silu(x.slice(2, 0, 5)) * x.slice(2, 5)));
  Parameter too_short = {.value = at::ones({9})};
  EXPECT_THROW(RmsNorm(x[0], too_short, 0.1), c10::Error);
}

TEST(KernelChoiceTest, InBfloat16TheUpdateIsNamedByItsFloat32Kernels) {
  const KernelChoice choice = Must(ChooseKernels({c10::kCPU, at::kBFloat16}));
  EXPECT_EQ(choice.names.at("adamw"), "vector");
  EXPECT_EQ(choice.names.at("squares"), "vector");
  EXPECT_THAT(choice.fallbacks, testing::Each(testing::Not(HasSubstr("squares"))));
}

TEST(KernelChoiceTest, AMismatchIsReportedAndTheKernelIsNotUsed) {
  const TinyJob job(RaggedRows(4, 1), absl::StrCat("model.head_dim=", kTrap));
  const Outcome plain = job.Run("run.kernels.attention=plain");
  for (const char* override_name : {"auto", "test_wrong"}) {
    testing::internal::CaptureStderr();
    const absl::StatusOr<Outcome> run =
        job.TryRun(absl::StrCat("run.kernels.attention=", override_name));
    EXPECT_THAT(testing::internal::GetCapturedStderr(),
                AllOf(HasSubstr("warning"),
                      HasSubstr("the attention kernel \"test_wrong\" fails the check")));
    EXPECT_TRUE(Close(Must(run).gradients, plain.gradients));
  }
}

TEST(KernelChoiceTest, AWishThatCannotBeGrantedIsRefused) {
  const TinyJob job(RaggedRows(4, 1));
  EXPECT_THAT(job.TryRun("run.kernels.attention=test_wrong"), IsRefused("it lies in wait"));
  EXPECT_THAT(job.TryRun("run.kernels.attention=flash"),
              IsRefused("must be auto, ", "or plain on this device"));
}

}  // namespace
}  // namespace keel
