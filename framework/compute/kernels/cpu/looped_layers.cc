// Runs the GPU's fused layer kernels on the CPU, so that they can be tested without a GPU. They are
// slower than the CPU's own kernels, so a job uses them only if run.kernels names them.

#include "framework/compute/kernels/cpu/host_launcher.h"
#include "framework/compute/kernels/fused_layers.h"

namespace keel {

KEEL_REGISTER_KERNEL(NormKernel, "looped", FusedRmsNorm<HostLauncher>, c10::kCPU, -1);
KEEL_REGISTER_KERNEL(RotaryKernel, "looped", FusedRotary<HostLauncher>, c10::kCPU, -1);
KEEL_REGISTER_KERNEL(SwiGluKernel, "looped", FusedSwiGlu<HostLauncher>, c10::kCPU, -1);

}  // namespace keel
