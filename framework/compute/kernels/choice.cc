#include "framework/compute/kernels/choice.h"

#include <mutex>
#include <tuple>

#include "framework/compute/device/float_types.h"
#include "framework/compute/kernels/autograd.h"
#include "framework/core/base/text.h"

namespace keel {
namespace {

absl::Status CheckOnce(const KernelFamily& family, const Kernel& kernel, const KernelUse& use) {
  using Key = std::tuple<const Kernel*, std::string, c10::ScalarType, std::vector<int64_t>, bool>;
  static std::mutex mutex;
  static auto* checked = new std::map<Key, absl::Status>;
  const std::scoped_lock lock(mutex);
  const auto [place, is_new] = checked->try_emplace(
      {&kernel, use.device.str(), use.type, use.head_dims, use.has_attention_options});
  if (is_new) place->second = family.Check(kernel, use);
  return place->second;
}

// Selects the kernel of one kind for one dtype, and returns its name. `override_name` is empty if
// the user named no kernel.
absl::StatusOr<std::string> ChooseOne(std::string_view kind, KernelFamily& family,
                                      const KernelUse& use, const std::string& override_name,
                                      KernelChoice& choice) {
  std::vector<std::string> names;
  std::vector<std::string> reasons;
  for (const KernelFamily::Candidate& candidate : family.CandidatesFor(use.device.type())) {
    names.push_back(candidate.name);
    if (override_name.empty() ? candidate.preference < 0 : override_name != candidate.name)
      continue;
    if (const std::string reason = candidate.kernel->WhyUnsupported(use); !reason.empty()) {
      reasons.push_back(absl::StrCat(Quoted(candidate.name), " is not used, as ", reason));
      if (override_name.empty()) continue;
      return InputError("run.kernels.", kind, " = ", override_name, " cannot be used: ", reason);
    }
    const absl::Status checked = CheckOnce(family, *candidate.kernel, use);
    if (checked.ok()) {
      family.Choose(use, candidate.kernel.get());
      return candidate.name;
    }
    choice.mismatches.push_back(absl::StrCat("the ", kind, " kernel ", Quoted(candidate.name),
                                             " fails the check against its reference in ",
                                             TypeName(use.type),
                                             ", and is not used: ", checked.message()));
  }
  names.emplace_back(kPlainKernel);
  if (!override_name.empty() && std::ranges::count(names, override_name) == 0) {
    return InputError("run.kernels.", kind, " = ", Quoted(override_name), " must be auto, ",
                      ListOf(names, "or"), " on this device");
  }
  for (const std::string& reason : reasons)
    choice.fallbacks.push_back(absl::StrCat(kind, " runs on the plain kernel: ", reason));
  family.Choose(use, nullptr);
  return std::string(kPlainKernel);
}

}  // namespace

absl::StatusOr<KernelChoice> ChooseKernels(const KernelUse& use, const KernelOverrides& overrides) {
  KernelChoice choice;
  KernelUse wide = use;
  wide.type = WideType(use.type);
  for (auto& [kind, family] : KernelFamily::All()) {
    const auto found = overrides.find(std::string(kind));
    const std::string override_name = found == overrides.end() ? "" : found->second;
    const KernelUse& main = family.reference().takes_only_wide_types() ? wide : use;
    // The wide type is secondary, so an override that does not support it is ignored for that type.
    const size_t fallbacks = choice.fallbacks.size();
    if (wide.type != main.type && !ChooseOne(kind, family, wide, override_name, choice).ok())
      KEEL_RETURN_IF_ERROR(ChooseOne(kind, family, wide, "", choice).status());
    choice.fallbacks.resize(fallbacks);
    KEEL_ASSIGN_OR_RETURN(choice.names[std::string(kind)],
                          ChooseOne(kind, family, main, override_name, choice));
  }
  return choice;
}

}  // namespace keel
