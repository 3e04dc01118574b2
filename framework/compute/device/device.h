// The extension point for the kinds of device that a rank can compute on.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// Represents one kind of device, such as CUDA GPUs. An `index` selects one of this host's devices
// of that kind.
class Device {
 public:
  static constexpr std::string_view kKind = "device";

  virtual ~Device() = default;

  virtual int Count() const = 0;
  virtual bool is_host() const { return false; }
  virtual std::string Describe(int index) const = 0;
  // Returns how much memory a job may use on one device.
  virtual int64_t MemoryBytes() const = 0;
  // Returns the number of streaming multiprocessors of one device, or 0 if it is not a GPU.
  virtual int Multiprocessors() const { return 0; }
  // Returns an identifier that is unique across all hosts, and does not depend on which devices the
  // process can see. The CPU does not need one.
  virtual std::string Identify(int /*index*/) const { return ""; }
  // Returns the versions of the libraries that drive the device, such as "NCCL 2.29.3".
  virtual std::vector<std::string> Versions() const { return {}; }
  // Returns the name of the back end to use when each rank has a device to itself.
  virtual std::string_view backend() const { return "gloo"; }

  // Makes device `index` the calling thread's current device. With `deterministic`, reductions are
  // computed in a fixed order.
  virtual c10::Device Claim(int index, bool deterministic) const = 0;

  // Returns whether the device has work queued. Any thread may call this. The driver may block the
  // call while another thread is waiting for the device.
  virtual bool IsBusy(int /*index*/) const { return false; }

  // The remaining functions refer to the device that Claim selected.
  virtual void WaitUntilIdle() const {}
  virtual int64_t PeakMemoryBytes() const = 0;
  virtual void ResetPeakMemory() const {}
  // Returns the vendor's peak FLOPs per second for dense matmuls in `type`, if it is known.
  virtual std::optional<double> RatedFlops(c10::ScalarType /*type*/) const { return std::nullopt; }
};

// Returns the device module called `name`. It is an error if this build lacks the module or this
// host has no such device. "auto" gives cuda if that is available, and otherwise cpu.
absl::StatusOr<std::shared_ptr<const Device>> FindDevice(std::string_view name);

// Returns a note for the user if the folder `devices` shows that NVIDIA's driver is present, but
// this process cannot use a GPU.
std::optional<std::string> NoteOnUnusedGpu(const fs::path& devices = "/dev");

}  // namespace keel
