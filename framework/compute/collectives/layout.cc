#include "framework/compute/collectives/layout.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace keel {
namespace {

std::vector<std::string> RecomputeNames() { return {"none", "selective", "full"}; }

}  // namespace

Layout Layout::Read(Options parallel) {
  int64_t ranks = 1;
  const auto axis = [&](std::string_view name, std::string_view help) {
    const int64_t size = parallel.Int(name, 1, {.min = 1}, help);
    if (ranks * size > kMostRanks) {
      parallel.Refuse(name, absl::StrCat("makes more than ", kMostRanks, " ranks"));
      return 1;
    }
    ranks *= size;
    return static_cast<int>(size);
  };
  Layout layout;
  layout.size.dp = axis("dp", "Data parallelism: ranks that take different examples");
  layout.size.sp = axis("sp", "Ulysses sequence parallelism: ranks that trade tokens for heads");
  layout.size.cp = axis("cp", "Ring context parallelism: ranks that pass keys and values around");
  layout.size.tp = axis("tp", "Tensor parallelism: ranks that split each layer's weights");
  layout.size.pp = axis("pp", "Pipeline parallelism: stages that take different layers");
  layout.zero = static_cast<int>(parallel.Int(
      "zero", 0, {.min = 0, .max = 3},
      "What dp x sp x cp ranks shard: 1, the optimizer's state; 2, gradients too; 3, weights too"));
  const std::vector<std::string> names = RecomputeNames();
  const std::string recompute =
      parallel.Choice("recompute", names,
                      "What the backward pass computes again: cheap activations, or each layer");
  layout.recompute = static_cast<Recompute>(std::ranges::find(names, recompute) - names.begin());
  return layout;
}

std::string Layout::ToString() const {
  std::vector<std::string> parts;
  for (const auto& [name, member] : kAxes) {
    if (size.*member > 1) parts.push_back(absl::StrCat(name, "=", size.*member));
  }
  if (zero > 0) parts.push_back(absl::StrCat("zero=", zero));
  if (recompute != Recompute::kNone) {
    parts.push_back("recompute=" + RecomputeNames()[static_cast<size_t>(recompute)]);
  }
  return parts.empty() ? "one rank" : absl::StrJoin(parts, ",");
}

}  // namespace keel
