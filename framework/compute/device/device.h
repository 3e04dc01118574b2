// The extension point for what a rank computes on.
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

// One kind of device. Indices are of this host's devices of that kind.
class Device {
 public:
  static constexpr std::string_view kKind = "device";

  virtual ~Device() = default;

  virtual int Count() const = 0;
  virtual bool is_host() const { return false; }
  virtual std::string Describe(int index) const = 0;
  // What a job may take of one.
  virtual int64_t MemoryBytes() const = 0;
  // Its streaming multiprocessors, or 0 if it is no GPU.
  virtual int Multiprocessors() const { return 0; }
  // A name that no other device has, on any host, whichever devices a process can see. Only a
  // device that is not the host needs one.
  virtual std::string Identify(int /*index*/) const { return ""; }
  // Of the libraries that drive it, as in "NCCL 2.29.3".
  virtual std::vector<std::string> Versions() const { return {}; }
  // The back end for ranks that each have one to themselves.
  virtual std::string_view backend() const { return "gloo"; }

  // Makes the calling thread compute on one. With `deterministic`, sums are taken in a fixed order.
  virtual c10::Device Claim(int index, bool deterministic) const = 0;

  // Whether it has work queued. Any thread may ask. The driver may hold the answer back while
  // another thread waits for the device.
  virtual bool IsBusy(int /*index*/) const { return false; }

  // These are about the device that was claimed.
  virtual void WaitUntilIdle() const {}
  virtual int64_t PeakMemoryBytes() const = 0;
  virtual void ResetPeakMemory() const {}
  // Operations a second in dense products, if the maker gives a figure.
  virtual std::optional<double> RatedFlops(c10::ScalarType /*type*/) const { return std::nullopt; }
};

// The module `name`, if this build has it and this host has such a device. "auto" is cuda if that
// holds, and otherwise cpu.
absl::StatusOr<std::shared_ptr<const Device>> FindDevice(std::string_view name);

// A sentence for the user, if NVIDIA's driver shows a GPU in `devices` and this build cannot use
// it.
std::optional<std::string> NoteOnUnusedGpu(const fs::path& devices = "/dev");

}  // namespace keel
