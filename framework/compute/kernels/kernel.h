// Fast kernels, and the plain references that they must agree with.
//
// A *kind* of kernel, such as attention, is a class whose virtual functions are the reference
// implementation, written in ATen operators that run on any device. A fast kernel derives from that
// class and is registered with KEEL_REGISTER_KERNEL. It is used only after its self-test has
// matched the reference's results on this machine.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/core/base/status.h"

namespace keel {

// The device, dtype and attention head sizes that a job needs kernels for.
struct KernelUse {
  at::TensorOptions options() const { return at::TensorOptions(device).dtype(type); }
  // Returns test data in [-1, 1] that depends only on the shape and the seed.
  at::Tensor Sample(at::IntArrayRef shape, int seed) const;

  c10::Device device = c10::kCPU;
  c10::ScalarType type = at::kFloat;
  std::vector<int64_t> head_dims = {64};
  bool has_attention_options = true;  // Whether any layer has a sliding window or a soft cap.
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  // Returns why this kernel does not support `use`, or an empty string if it does.
  virtual std::string WhyUnsupported(const KernelUse& /*use*/) const { return ""; }

  // A kind that works on gradients or optimizer state returns true here. It is only ever given
  // tensors of the WideType.
  virtual bool takes_only_wide_types() const { return false; }

  // Calls each of the kind's functions on inputs of awkward sizes, and returns all results for
  // comparison with the reference's. The kind implements this, and its fast kernels inherit it.
  virtual std::vector<at::Tensor> SelfTest(const KernelUse& use) const = 0;
};

// Holds one kind's reference and its fast kernels. The choice among them applies to the whole
// process, since it depends on the machine.
class KernelFamily {
 public:
  struct Candidate {
    std::string name;
    // The type of device that the kernel runs on, or nullopt if it runs on any.
    std::optional<c10::DeviceType> device;
    // The highest preference is tried first. A kernel whose preference is negative is used only if
    // the user names it.
    int preference = 0;
    std::shared_ptr<const Kernel> kernel;
  };

  // Returns all families, keyed by the name of their kind.
  static std::map<std::string_view, KernelFamily>& All();

  template <typename Kind>
  static KernelFamily& Of() {
    static KernelFamily& family =
        All().try_emplace(Kind::kName, std::make_unique<Kind>()).first->second;
    return family;
  }

  explicit KernelFamily(std::unique_ptr<const Kernel> reference)
      : reference_(std::move(reference)) {}

  const Kernel& reference() const { return *reference_; }

  // Registers a kernel. This may only be called during static initialisation.
  bool Add(Candidate candidate);
  std::vector<Candidate> CandidatesFor(c10::DeviceType device) const;

  // Runs the self-test of `kernel` and of the reference. It returns an error if the kernel throws,
  // or if the results differ by more than rounding error.
  absl::Status Check(const Kernel& kernel, const KernelUse& use) const;

  // Selects `kernel` for the device type and dtype of `use`. Null selects the reference, which is
  // also used until a choice is made.
  void Choose(const KernelUse& use, const Kernel* kernel);
  const Kernel& For(const at::Tensor& x) const;

 private:
  static size_t Slot(c10::DeviceType device, c10::ScalarType type);

  std::unique_ptr<const Kernel> reference_;
  std::vector<Candidate> candidates_;
  std::array<std::atomic<const Kernel*>, c10::COMPILE_TIME_MAX_DEVICE_TYPES * 4> chosen_{};
};

// Returns the selected kernel of this kind for the device and dtype of `x`.
template <typename Kind>
const Kind& KernelFor(const at::Tensor& x) {
  return static_cast<const Kind&>(KernelFamily::Of<Kind>().For(x));
}

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-throwing-static-initialization)
#define KEEL_REGISTER_KERNEL(Kind, name, Class, device, preference)                          \
  [[maybe_unused]] static const bool KEEL_CONCAT(kKeelKernel, __COUNTER__) = []() noexcept { \
    return ::keel::KernelFamily::Of<Kind>().Add(                                             \
        {name, device, preference, std::make_shared<Class>()});                              \
  }()
// NOLINTEND(bugprone-macro-parentheses, bugprone-throwing-static-initialization)

}  // namespace keel
