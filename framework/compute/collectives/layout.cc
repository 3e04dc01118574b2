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
  layout.size.dp = axis("dp", "Data parallel size: how many ranks train on different examples");
  layout.size.sp = axis("sp",
                        "Ulysses sequence parallel size: how many ranks split a sequence, "
                        "with an all-to-all around attention");
  layout.size.cp =
      axis("cp", "Context parallel size: how many ranks split a sequence, with ring attention");
  layout.size.tp = axis("tp", "Tensor parallel size: how many ranks shard each layer's weights");
  layout.size.pp = axis("pp", "Pipeline parallel size: how many stages the layers are split into");
  layout.ep = static_cast<int>(parallel.Int(
      "ep", 1, {.min = 1, .max = kMostRanks},
      "Expert parallel size: among how many of the dp x sp x cp ranks each layer's experts are "
      "divided. It adds no ranks"));
  if (layout.replicas() % layout.ep != 0) {
    parallel.Refuse("ep", absl::StrCat("must divide dp x sp x cp, which is ", layout.replicas(),
                                       ", because it adds no ranks of its own"));
  }
  layout.zero = static_cast<int>(parallel.Int(
      "zero", 0, {.min = 0, .max = 3},
      "The ZeRO stage: what the dp x sp x cp ranks shard. 0: nothing. 1: optimizer state. "
      "2: also gradients. 3: also weights"));
  const std::vector<std::string> names = RecomputeNames();
  const std::string recompute = parallel.Choice(
      "recompute", names,
      "Activation checkpointing. selective: recompute norms and activation functions. "
      "full: recompute each layer");
  layout.recompute = static_cast<Recompute>(std::ranges::find(names, recompute) - names.begin());
  return layout;
}

std::string Layout::ToString() const {
  std::vector<std::string> parts;
  for (const auto& [name, member] : kAxes) {
    if (size.*member > 1) parts.push_back(absl::StrCat(name, "=", size.*member));
  }
  if (ep > 1) parts.push_back(absl::StrCat("ep=", ep));
  if (zero > 0) parts.push_back(absl::StrCat("zero=", zero));
  if (recompute != Recompute::kNone) {
    parts.push_back("recompute=" + RecomputeNames()[static_cast<size_t>(recompute)]);
  }
  return parts.empty() ? "one rank" : absl::StrJoin(parts, ",");
}

}  // namespace keel
