#include "framework/input/data/hold_out.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/core/base/digest.h"
#include "framework/core/base/random.h"
#include "framework/core/base/range.h"
#include "framework/core/base/text.h"

namespace keel {

absl::StatusOr<SplitData> HoldOut(const LoadedData& data, double fraction) {
  const RandomStream random(0, "held-out examples");
  const auto draw = [&](int64_t index) { return random.Bits(index); };
  SplitData split = {.train = data};
  std::vector<int64_t> kept;
  std::vector<int64_t> held;
  for (Range source; int64_t& size : split.train.source_sizes) {
    source = {source.end, source.end + size};
    const int64_t wanted = std::llround(fraction * static_cast<double>(size));
    const int64_t count = std::min(std::max<int64_t>(wanted, 1), size - 1);
    std::vector<int64_t> indices = Indices(source);
    const auto rest = indices.begin() + count;
    std::ranges::nth_element(indices, rest, {}, draw);
    held.insert(held.end(), indices.begin(), rest);
    kept.insert(kept.end(), rest, indices.end());
    size -= count;
  }
  if (held.empty()) return InputError("data.eval_fraction needs at least two examples in a source");
  std::ranges::sort(kept);
  std::ranges::sort(held, {}, draw);

  const auto digest = [&](std::string_view side) {
    return Digest().Add(data.digest).Add(ExactNumber(fraction)).Add(side).Hex();
  };
  split.train.examples = data.examples.Subset(std::move(kept));
  split.train.digest = digest("train");
  split.held_out.source_sizes = {std::ssize(held)};
  split.held_out.examples = data.examples.Subset(std::move(held));
  split.held_out.digest = digest("held out");
  split.held_out.report.end_tokens = data.report.end_tokens;
  return split;
}

}  // namespace keel
