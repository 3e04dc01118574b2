// Every fast kernel against its reference, and what becomes of one that is wrong.

#include "framework/kernels/choice.h"

#include <ATen/Parallel.h>

#include "framework/kernels/attention_kernel.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// Only a model with this head_dim meets it.
constexpr int64_t kTrap = 10;

class SlightlyWrong : public AttentionKernel {
 public:
  std::string Obstacle(const KernelUse& use) const override {
    return use.head_dims.front() == kTrap ? "" : "it lies in wait";
  }

  void Backward(const Qkv& in, std::span<const AttentionBlock> blocks, const Attended& result,
                const at::Tensor& output_grad, const Qkv& grads) const override {
    AttentionKernel::Backward(in, blocks, result, output_grad, grads);
    grads.k[-1].mul_(1.001);
  }
};
KEEL_OFFER_KERNEL(AttentionKernel, "test_wrong", SlightlyWrong, c10::kCPU, 100);

TEST(KernelChoiceTest, EachKernelAgreesWithItsReferenceOnOneThreadAndOnThree) {
  int checked = 0;
  for (const int threads : {3, 1}) {
    at::set_num_threads(threads);
    for (const auto& [kind, family] : KernelFamily::All()) {
      for (const KernelFamily::Offer& offer : family.OffersFor(c10::kCPU)) {
        for (const at::ScalarType type : {at::kFloat, at::kDouble, at::kBFloat16}) {
          const KernelUse use = {c10::kCPU, type, {2, 22, 64, 136}};
          if (!offer.kernel->Obstacle(use).empty()) continue;
          EXPECT_EQ(family.Check(*offer.kernel, use), absl::OkStatus())
              << kind << " " << offer.name << " " << type;
          ++checked;
        }
      }
    }
  }
  EXPECT_GE(checked, 18);
}

TEST(KernelChoiceTest, AMismatchIsReportedAndTheKernelIsNotUsed) {
  const TinyJob job(RaggedRows(4, 1), absl::StrCat("model.head_dim=", kTrap));
  const Outcome plain = job.Run("run.kernels.attention=plain");
  for (const char* wish : {"auto", "test_wrong"}) {
    testing::internal::CaptureStderr();
    const absl::StatusOr<Outcome> run = job.TryRun(absl::StrCat("run.kernels.attention=", wish));
    EXPECT_THAT(
        testing::internal::GetCapturedStderr(),
        AllOf(HasSubstr("warning"), HasSubstr("the attention kernel \"test_wrong\" disagrees")));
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
