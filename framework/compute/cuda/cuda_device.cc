// The CUDA device, for NVIDIA's GPUs.

#include <nccl.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include <ATen/Context.h>
#include <ATen/cuda/CUDAContextLight.h>
#include <absl/strings/escaping.h>
#include <c10/core/AllocatorConfig.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAStream.h>

#include "framework/compute/device/device.h"
#include "framework/compute/device/phase.h"
#include "framework/compute/device/rated_flops.h"
#include "framework/core/registry/registry.h"

namespace keel {
namespace {

// Packed micro-batches vary in size, which would fragment fixed-size allocator segments.
void PreferExpandableSegments() {
  if (std::getenv("PYTORCH_ALLOC_CONF") == nullptr &&
      std::getenv("PYTORCH_CUDA_ALLOC_CONF") == nullptr)
    c10::CachingAllocator::setAllocatorSettings("expandable_segments:True");
}

class Cuda : public Device {
 public:
  int Count() const override { return c10::cuda::device_count(); }

  std::string Describe(int index) const override {
    const cudaDeviceProp& gpu = Properties(index);
    return absl::StrCat(gpu.name, ", sm_", gpu.major, gpu.minor, ", ",
                        HumanBytes(static_cast<double>(gpu.totalGlobalMem)));
  }

  int64_t MemoryBytes() const override {
    size_t least = Properties(0).totalGlobalMem;
    for (int index = 1; index < Count(); ++index)
      least = std::min(least, Properties(index).totalGlobalMem);
    return static_cast<int64_t>(least);
  }

  int Multiprocessors() const override { return Properties(0).multiProcessorCount; }

  std::string Identify(int index) const override {
    const auto& uuid = Properties(index).uuid.bytes;
    return absl::BytesToHexString({uuid, sizeof uuid});
  }

  std::vector<std::string> Versions() const override {
    int runtime = 0;
    int driver = 0;
    int nccl = 0;
    cudaRuntimeGetVersion(&runtime);
    cudaDriverGetVersion(&driver);
    ncclGetVersion(&nccl);
    const auto cuda = [](int version) {
      return version == 0 ? "none" : absl::StrCat(version / 1000, ".", version % 1000 / 10);
    };
    const auto dotted = [](int64_t version) {
      return absl::StrCat(version / 10000, ".", version / 100 % 100, ".", version % 100);
    };
    return {"CUDA " + cuda(runtime), "driver " + cuda(driver),
            "cuDNN " + dotted(at::Context::versionRuntimeCuDNN()), "NCCL " + dotted(nccl)};
  }

  std::string_view backend() const override { return "nccl"; }

  c10::Device Claim(int index, bool deterministic) const override {
    static std::once_flag once;
    std::call_once(once, PreferExpandableSegments);
    at::Context& context = at::globalContext();
    context.setDeterministicAlgorithms(deterministic, /*warn_only=*/false);
    context.setDeterministicFillUninitializedMemory(false);
    // Partial sums in bfloat16 would round differently for each size of micro-batch.
    context.setAllowBF16ReductionCuBLAS(false);
    const c10::Device device(c10::kCUDA, static_cast<c10::DeviceIndex>(index));
    c10::cuda::set_device(device.index());
    context.lazyInitDevice(c10::kCUDA);
    return device;
  }

  bool IsBusy(int index) const override {
    try {
      return !c10::cuda::getDefaultCUDAStream(static_cast<c10::DeviceIndex>(index)).query();
    } catch (const c10::Error&) {
      return false;  // The device has failed, which the rank's own thread will report.
    }
  }

  void WaitUntilIdle() const override { c10::cuda::device_synchronize(); }

  int64_t PeakMemoryBytes() const override {
    return c10::cuda::CUDACachingAllocator::getDeviceStats(c10::cuda::current_device())
        .allocated_bytes.front()
        .peak;
  }

  void ResetPeakMemory() const override {
    c10::cuda::CUDACachingAllocator::resetPeakStats(c10::cuda::current_device());
  }

  std::optional<double> RatedFlops(c10::ScalarType type) const override {
    return type == c10::kBFloat16 ? RatedBfloat16Flops(Properties(c10::cuda::current_device()).name)
                                  : std::nullopt;
  }

 private:
  static const cudaDeviceProp& Properties(int index) {
    return *at::cuda::getDeviceProperties(static_cast<c10::DeviceIndex>(index));
  }
};
KEEL_REGISTER(Device, "cuda", Cuda, "NVIDIA's GPUs");

[[maybe_unused]] const bool marks_phases =
    Phase::MarkWith({[](const char* name) { nvtxRangePushA(name); }, [] { nvtxRangePop(); }});

}  // namespace
}  // namespace keel
