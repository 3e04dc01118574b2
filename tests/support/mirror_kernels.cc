// The mirror's stand-ins for cuBLAS and for Keel's CUDA kernels. Each is counted as the real one
// would be, and computes on the host. The layers' kernels are the GPU's own code.

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/cpu/host_launcher.h"
#include "framework/compute/kernels/fused_layers.h"
#include "framework/compute/kernels/matmul.h"
#include "framework/compute/kernels/softmax.h"
#include "tests/support/device_cost.h"
#include "tests/support/mirror_device.h"

namespace keel {
namespace {

class MirrorMatmul : public MatmulKernel {
 public:
  void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                bool adds) const override {
    KEEL_CHECK(out.device() == Mirror() && a.device() == Mirror() && b.device() == Mirror());
    CountOperator({a, b, out, adds ? out : at::Tensor()});
    ++ThreadDeviceCost().matmuls;
    const at::Tensor product = at::mm(Widened(HostView(a)), Widened(HostView(b)));
    HostView(out).copy_(adds ? product.add_(HostView(out)) : product);
  }

  void MultiplyAndAddBias(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                          const at::Tensor& bias) const override {
    KEEL_CHECK(bias.device() == Mirror());
    Multiply(out, a, b, /*adds=*/false);
    CountBytes({bias});
    HostView(out).add_(HostView(bias));
  }
};
KEEL_REGISTER_KERNEL(MatmulKernel, "mirror", MirrorMatmul, c10::DeviceType::PrivateUse1, 1);

class MirrorSoftmax : public SoftmaxKernel {
 public:
  Sums Sum(const at::Tensor& logits) const override {
    Sums out = Sums::Empty(logits);
    CountOperator({logits, out.sums, out.top});
    const auto [sums, top] = SoftmaxKernel::Sum(HostView(logits));
    HostView(out.sums).copy_(sums);
    HostView(out.top).copy_(top);
    return out;
  }

  void Differentiate(const at::Tensor& logits, const at::Tensor& grads,
                     const at::Tensor& targets) const override {
    KEEL_CHECK(grads.device() == Mirror() && targets.device() == Mirror());
    CountOperator({logits, logits, grads, targets});
    SoftmaxKernel::Differentiate(HostView(logits), HostView(grads), HostView(targets));
  }
};
KEEL_REGISTER_KERNEL(SoftmaxKernel, "mirror", MirrorSoftmax, c10::DeviceType::PrivateUse1, 1);

struct MirrorLauncher {
  template <typename T>
  static T* Data(const at::Tensor& x) {
    KEEL_CHECK(!x.defined() || x.device() == Mirror());
    CountBytes({x});
    return HostLauncher::Data<T>(x);
  }

  template <typename RowKernel>
  static void Run(const RowKernel& kernel, int64_t rows) {
    KEEL_CHECK(rows > 0);  // CUDA refuses an empty grid.
    CountOperator({});
    HostLauncher::Run(kernel, rows);
  }
};
KEEL_REGISTER_KERNEL(NormKernel, "mirror", FusedRmsNorm<MirrorLauncher>,
                     c10::DeviceType::PrivateUse1, 1);
KEEL_REGISTER_KERNEL(RotaryKernel, "mirror", FusedRotary<MirrorLauncher>,
                     c10::DeviceType::PrivateUse1, 1);
KEEL_REGISTER_KERNEL(SwiGluKernel, "mirror", FusedSwiGlu<MirrorLauncher>,
                     c10::DeviceType::PrivateUse1, 1);

}  // namespace
}  // namespace keel
