#include "framework/compute/kernels/choice.h"

#include <mutex>
#include <tuple>

#include "framework/compute/device/float_types.h"
#include "framework/compute/kernels/autograd.h"
#include "framework/core/base/text.h"

namespace keel {
namespace {

absl::Status CheckOnce(const KernelFamily& family, const Kernel& kernel, const KernelUse& use) {
  using Key = std::tuple<const Kernel*, std::string, c10::ScalarType, std::vector<int64_t>>;
  static std::mutex mutex;
  static auto* checked = new std::map<Key, absl::Status>;
  const std::scoped_lock lock(mutex);
  const auto [place, is_new] =
      checked->try_emplace({&kernel, use.device.str(), use.type, use.head_dims});
  if (is_new) place->second = family.Check(kernel, use);
  return place->second;
}

// `wish` is empty for any.
absl::StatusOr<std::string> ChooseOne(std::string_view kind, KernelFamily& family,
                                      const KernelUse& use, const std::string& wish,
                                      KernelChoice& choice) {
  std::vector<std::string> names;
  std::vector<std::string> obstacles;
  for (const KernelFamily::Offer& offer : family.OffersFor(use.device.type())) {
    names.push_back(offer.name);
    if (wish.empty() ? offer.preference < 0 : wish != offer.name) continue;
    if (const std::string obstacle = offer.kernel->Obstacle(use); !obstacle.empty()) {
      obstacles.push_back(absl::StrCat(Quoted(offer.name), " is not used, as ", obstacle));
      if (wish.empty()) continue;
      return InputError("run.kernels.", kind, " = ", wish, " cannot be used: ", obstacle);
    }
    const absl::Status checked = CheckOnce(family, *offer.kernel, use);
    if (checked.ok()) {
      family.Choose(use, offer.kernel.get());
      return offer.name;
    }
    choice.mismatches.push_back(absl::StrCat(
        "the ", kind, " kernel ", Quoted(offer.name), " fails the check against its reference in ",
        TypeName(use.type), ", and is not used: ", checked.message()));
  }
  names.emplace_back(kPlainKernel);
  if (!wish.empty() && std::ranges::count(names, wish) == 0) {
    return InputError("run.kernels.", kind, " = ", Quoted(wish), " must be auto, ",
                      ListOf(names, "or"), " on this device");
  }
  for (const std::string& obstacle : obstacles)
    choice.fallbacks.push_back(absl::StrCat(kind, " runs on the plain kernel: ", obstacle));
  family.Choose(use, nullptr);
  return std::string(kPlainKernel);
}

}  // namespace

absl::StatusOr<KernelChoice> ChooseKernels(const KernelUse& use, const KernelWishes& wishes) {
  KernelChoice choice;
  KernelUse wide = use;
  wide.type = WideType(use.type);
  for (auto& [kind, family] : KernelFamily::All()) {
    const auto wished = wishes.find(std::string(kind));
    const std::string wish = wished == wishes.end() ? "" : wished->second;
    const KernelUse& main = family.reference().takes_only_wide_types() ? wide : use;
    // The wider type is incidental, so a wish holds for it only if it can.
    const size_t fallbacks = choice.fallbacks.size();
    if (wide.type != main.type && !ChooseOne(kind, family, wide, wish, choice).ok())
      KEEL_RETURN_IF_ERROR(ChooseOne(kind, family, wide, "", choice).status());
    choice.fallbacks.resize(fallbacks);
    KEEL_ASSIGN_OR_RETURN(choice.names[std::string(kind)],
                          ChooseOne(kind, family, main, wish, choice));
  }
  return choice;
}

}  // namespace keel
