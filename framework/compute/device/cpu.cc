// The CPU device, which all ranks on a host share.

#include <ATen/Version.h>

#include "framework/compute/device/device.h"
#include "framework/core/base/machine.h"
#include "framework/core/registry/registry.h"

namespace keel {
namespace {

class Cpu : public Device {
 public:
  int Count() const override { return 1; }
  bool is_host() const override { return true; }
  std::string Describe(int /*index*/) const override {
    return absl::StrCat(Counted(AvailableCores(), "core"), " with ", at::get_cpu_capability(), ", ",
                        HumanBytes(static_cast<double>(MemoryBytes())), " free");
  }
  int64_t MemoryBytes() const override { return AvailableMemoryBytes(); }
  c10::Device Claim(int /*index*/, bool /*deterministic*/) const override { return c10::kCPU; }
  int64_t PeakMemoryBytes() const override { return keel::PeakMemoryBytes(); }
};
KEEL_REGISTER(Device, "cpu", Cpu, "The host's processor");

}  // namespace
}  // namespace keel
