#include "framework/training/planner/layouts.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_join.h>

#include "framework/core/base/machine.h"
#include "framework/core/base/text.h"

namespace keel {
namespace {

std::vector<int> Divisors(int64_t number) {
  std::vector<int> divisors;
  for (int divisor = 1; divisor <= number; ++divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  return divisors;
}

// Returns why the models cannot run on this mesh, or an empty string if they can.
std::string WhyUnsupported(const Axes& size, const LayoutLimits& limits) {
  for (const ModelShape& shape : limits.models) {
    std::string_view whose = shape.has_logits ? "the reference's " : "the reward model's ";
    if (&shape == limits.models.data()) whose = "";
    if (shape.query_heads % size.tp != 0) {
      std::vector<std::string> fitting;
      for (const int divisor : Divisors(shape.query_heads))
        fitting.push_back(absl::StrCat(divisor));
      return absl::StrCat("parallel.tp = ", size.tp, " does not divide ", whose,
                          Counted(shape.query_heads, "attention head"), "; ", ListOf(fitting, "or"),
                          " would");
    }
    const int64_t chunks = int64_t{size.pp} * limits.chunks_per_stage;
    if (chunks > shape.layers) {
      return absl::StrCat("parallel.pp = ", size.pp, " makes ", Counted(chunks, "chunk"), " of ",
                          whose, Counted(shape.layers, "layer"), ", and each needs one");
    }
  }
  return "";
}

double Distance(const Axes& a, const Axes& b) {
  double distance = 0;
  for (const auto& [name, axis] : kAxes)
    distance += std::abs(std::log(a.*axis) - std::log(b.*axis));
  return std::round(distance * 1e6);  // Rounded, so that equal distances compare equal.
}

}  // namespace

std::vector<Axes> PossibleMeshes(int ranks, const LayoutLimits& limits) {
  std::vector<Axes> meshes;
  for (const int tp : Divisors(ranks)) {
    for (const int pp : Divisors(ranks / tp)) {
      if (!WhyUnsupported({.tp = tp, .pp = pp}, limits).empty()) continue;
      const int replicas = ranks / tp / pp;
      for (const int cp : Divisors(replicas)) {
        for (const int sp : Divisors(replicas / cp))
          meshes.push_back({replicas / cp / sp, sp, cp, tp, pp});
      }
    }
  }
  return meshes;
}

std::vector<int> EvenExpertSplits(const Axes& mesh, const ModelShape& model) {
  return Divisors(
      model.expert_layers == 0 ? 1 : std::gcd<int64_t>(Layout{mesh}.replicas(), model.experts));
}

absl::Status CheckLayout(const Layout& layout, const LayoutLimits& limits) {
  if (const ModelShape& model = limits.models.front(); layout.ep > 1) {
    if (model.expert_layers == 0)
      return InputError("parallel.ep = ", layout.ep,
                        " is for a mixture of experts, and this model has none");
    if (layout.ep > model.experts)
      return InputError("parallel.ep = ", layout.ep, " is more than the model's ",
                        Counted(model.experts, "expert"));
  }
  const std::string reason = WhyUnsupported(layout.size, limits);
  if (reason.empty()) return absl::OkStatus();
  std::vector<Axes> meshes = PossibleMeshes(layout.ranks(), limits);
  if (meshes.empty()) return InputError(reason, "; lower parallel.chunks_per_stage");
  std::ranges::stable_sort(meshes, {},
                           [&](const Axes& mesh) { return Distance(mesh, layout.size); });
  meshes.resize(std::min<size_t>(meshes.size(), 3));
  const auto append = [](std::string* out, const Axes& mesh) { *out += Layout{mesh}.ToString(); };
  return InputError(reason, ". The nearest layouts of ", layout.ranks(),
                    " ranks that work: ", absl::StrJoin(meshes, " or ", append));
}

absl::Status CheckLocalRanks(const Layout& layout) {
  const auto available = static_cast<double>(AvailableMemoryBytes());
  if (layout.ranks() == 1 || layout.ranks() * kIdleRankBytes <= available) return absl::OkStatus();
  return InputError("the layout ", layout.ToString(), " has ", WithCommas(layout.ranks()),
                    " ranks, and this machine's ", HumanBytes(available),
                    " of free memory can start at most ",
                    static_cast<int>(available / kIdleRankBytes));
}

}  // namespace keel
