#include "framework/distributed/layout.h"

#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace keel {

Layout Layout::Read(Options parallel) {
  constexpr int64_t kMostRanks = int64_t{1} << 20;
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
  layout.size.sp = axis("sp", "Ulysses sequence parallelism: ranks that share each micro-batch");
  layout.size.cp = axis("cp", "Ring context parallelism; only 1 is supported");
  layout.size.tp = axis("tp", "Tensor parallelism; only 1 is supported");
  layout.size.pp = axis("pp", "Pipeline parallelism; only 1 is supported");
  layout.zero = static_cast<int>(
      parallel.Int("zero", 0, {.min = 0, .max = 3}, "The ZeRO stage; only 0 is supported"));
  constexpr std::string_view kUnsupported = "is not supported; dp and sp are";
  if (layout.size.cp > 1) parallel.Refuse("cp", kUnsupported);
  if (layout.size.tp > 1) parallel.Refuse("tp", kUnsupported);
  if (layout.size.pp > 1) parallel.Refuse("pp", kUnsupported);
  if (layout.zero > 0) parallel.Refuse("zero", kUnsupported);
  return layout;
}

std::string Layout::ToString() const {
  std::vector<std::string> parts;
  for (const auto& [name, member] : kAxes) {
    if (size.*member > 1) parts.push_back(absl::StrCat(name, "=", size.*member));
  }
  if (zero > 0) parts.push_back(absl::StrCat("zero=", zero));
  return parts.empty() ? "one rank" : absl::StrJoin(parts, ",");
}

}  // namespace keel
