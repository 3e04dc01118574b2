// Fast kernels, and the plain references that they must agree with.
//
// A *kind* of kernel is a class whose virtual functions are the reference, in ATen operations that
// run on any device. A fast kernel derives from it and is offered with KEEL_REGISTER_KERNEL. It is
// used only once it has given the reference's results on this machine.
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

// What kernels are wanted for.
struct KernelUse {
  at::TensorOptions options() const { return at::TensorOptions(device).dtype(type); }
  // Made-up numbers from -1 to 1, the same at each call.
  at::Tensor Sample(at::IntArrayRef shape, int seed) const;

  c10::Device device = c10::kCPU;
  c10::ScalarType type = at::kFloat;
  std::vector<int64_t> head_dims = {64};
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  // Why it cannot serve; empty if it can.
  virtual std::string WhyUnsupported(const KernelUse& /*use*/) const { return ""; }

  // A kind for gradients and the optimizer's state says so. It only ever meets the WideType.
  virtual bool takes_only_wide_types() const { return false; }

  // A kind defines this: it calls each of its functions at awkward sizes, and returns all results.
  virtual std::vector<at::Tensor> SelfTest(const KernelUse& use) const = 0;
};

// A kind's reference and its fast kernels. What is chosen holds for the whole process, since it is
// a fact about the machine.
class KernelFamily {
 public:
  struct Candidate {
    std::string name;
    std::optional<c10::DeviceType> device;  // Nothing for any.
    int preference = 0;                     // The highest comes first. Below 0: only if named.
    std::shared_ptr<const Kernel> kernel;
  };

  // By the names of their kinds.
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

  // Before main.
  bool Add(Candidate candidate);
  std::vector<Candidate> CandidatesFor(c10::DeviceType device) const;

  // An error if a kernel throws, or if its results are further from the reference's than rounding.
  absl::Status Check(const Kernel& kernel, const KernelUse& use) const;

  // Null stands for the reference, which is also what serves until a choice is made.
  void Choose(const KernelUse& use, const Kernel* kernel);
  const Kernel& For(const at::Tensor& x) const;

 private:
  static size_t Slot(c10::DeviceType device, c10::ScalarType type);

  std::unique_ptr<const Kernel> reference_;
  std::vector<Candidate> candidates_;
  std::array<std::atomic<const Kernel*>, c10::COMPILE_TIME_MAX_DEVICE_TYPES * 4> chosen_{};
};

// The kernel for tensors on x's device and of its type.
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
