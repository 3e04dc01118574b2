#include "framework/compute/kernels/kernel.h"

#include <algorithm>

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <absl/strings/str_format.h>

namespace keel {
namespace {

// Returns the largest error allowed, relative to the norm of the reference's result.
double Tolerance(c10::ScalarType type) {
  if (type == at::kBFloat16) return 2e-2;
  return type == at::kDouble ? 1e-11 : 2e-5;
}

}  // namespace

at::Tensor KernelUse::Sample(at::IntArrayRef shape, int seed) const {
  const at::Tensor index = at::arange(c10::multiply_integers(shape), at::kDouble).add_(seed);
  return index.square().mul_(0.37 + seed).sin_().view(shape).to(options());
}

std::map<std::string_view, KernelFamily>& KernelFamily::All() {
  static auto* families = new std::map<std::string_view, KernelFamily>;
  return *families;
}

bool KernelFamily::Add(Candidate candidate) {
  candidates_.push_back(std::move(candidate));
  std::ranges::stable_sort(candidates_, std::greater(), &Candidate::preference);
  return true;
}

std::vector<KernelFamily::Candidate> KernelFamily::CandidatesFor(c10::DeviceType device) const {
  std::vector<Candidate> candidates = candidates_;
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return candidate.device.value_or(device) != device;
  });
  return candidates;
}

absl::Status KernelFamily::Check(const Kernel& kernel, const KernelUse& use) const {
  const at::NoGradGuard untracked;
  const std::vector<at::Tensor> expected = reference_->SelfTest(use);
  try {
    const std::vector<at::Tensor> actual = kernel.SelfTest(use);
    for (size_t i = 0; i < expected.size(); ++i) {
      if (actual.at(i).sizes() != expected[i].sizes())
        return RunError("result ", i, " has another shape");
      const at::Tensor wanted = expected[i].cpu().to(at::kDouble);
      const auto distance = (actual[i].cpu().to(at::kDouble) - wanted).norm().item<double>();
      const auto norm = wanted.norm().item<double>();
      const double tolerance = expected[i].is_floating_point() ? Tolerance(use.type) : 0;
      if (distance <= tolerance * norm) continue;
      return RunError(absl::StrFormat("result %d is off by %.2g of its norm", i, distance / norm));
    }
  } catch (const c10::Error& error) {
    return RunError(error.what_without_backtrace());
  } catch (const std::exception& error) {
    return RunError(error.what());
  }
  return absl::OkStatus();
}

size_t KernelFamily::Slot(c10::DeviceType device, c10::ScalarType type) {
  constexpr std::array kTypes = {at::kFloat, at::kDouble, at::kBFloat16};
  return 4 * static_cast<size_t>(device) + (std::ranges::find(kTypes, type) - kTypes.begin());
}

void KernelFamily::Choose(const KernelUse& use, const Kernel* kernel) {
  chosen_[Slot(use.device.type(), use.type)] = kernel;
}

const Kernel& KernelFamily::For(const at::Tensor& x) const {
  const Kernel* chosen = chosen_[Slot(x.device().type(), x.scalar_type())];
  return chosen != nullptr ? *chosen : *reference_;
}

}  // namespace keel
