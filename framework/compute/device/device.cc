#include "framework/compute/device/device.h"

#include "framework/core/config/config.h"
#include "framework/core/registry/registry.h"

namespace keel {
namespace {

bool HasCuda() { return Registry<Device>::entries().contains("cuda"); }

constexpr std::string_view kMakeCuda = "`make cuda` builds build/cuda/bin/keel, which runs on GPUs";

}  // namespace

absl::StatusOr<std::shared_ptr<const Device>> FindDevice(std::string_view name) {
  if (name == "auto") {
    auto gpu = FindDevice("cuda");
    return gpu.ok() ? gpu : FindDevice("cpu");
  }
  if (name == "cuda" && !HasCuda())
    return InputError("run.device = cuda, and this build is for the CPU only; ", kMakeCuda);
  Config no_options;
  KEEL_ASSIGN_OR_RETURN(std::shared_ptr<const Device> device,
                        Registry<Device>::Make(name, no_options.Section("")));
  if (device->Count() > 0) return device;
  return InputError("run.device = ", name, ", and no GPU was found; check nvidia-smi and ",
                    "CUDA_VISIBLE_DEVICES, or set run.device = cpu");
}

std::optional<std::string> NoteOnUnusedGpu(const fs::path& devices) {
  if (!Exists(devices / "nvidiactl")) return std::nullopt;
  if (!HasCuda())
    return absl::StrCat("this machine has a GPU, and this build is for the CPU only; ", kMakeCuda);
  if (FindDevice("cuda").ok()) return std::nullopt;
  return "this machine has NVIDIA's driver, but CUDA finds no GPU; check nvidia-smi and "
         "CUDA_VISIBLE_DEVICES";
}

}  // namespace keel
