#include "framework/training/sampling/cache_plan.h"

#include <algorithm>
#include <ranges>

namespace keel {

// A prompt stays cached until its slowest response ends, so there are twice as many prompt slots as
// whole groups would need.
CachePlan CachePlan::For(const CacheDemand& demand, const CacheLimits& limits, double row_bytes) {
  const auto groups = [&](int64_t count) {
    return DivideRoundingUp(count, demand.responses_per_prompt);
  };
  const auto with_slots = [&](int64_t slots) {
    return CachePlan{std::min({slots, 2 * groups(slots), groups(demand.sequences) + 1}),
                     demand.prompt_tokens - 1, slots, demand.response_tokens};
  };
  const auto fits = [&](int64_t slots) {
    return static_cast<double>(with_slots(slots).rows()) * row_bytes <= limits.bytes;
  };
  const auto sizes = std::views::iota(int64_t{1}, std::min(demand.sequences, limits.sequences) + 1);
  const auto most = static_cast<int64_t>(std::ranges::partition_point(sizes, fits) - sizes.begin());
  return with_slots(std::max<int64_t>(most, 1));
}

double CacheRowBytes(const ModelShape& shape, int64_t layers, int tp, c10::ScalarType type) {
  const Heads all = {{0, shape.query_heads}, shape.query_heads / shape.key_heads};
  int64_t heads = 0;
  for (int rank = 0; rank < tp; ++rank) {
    const Heads own = all.Part(rank, tp);
    heads = std::max(heads, (own.is_even() ? own.keys() : own.queries).size());
  }
  return static_cast<double>(2 * layers * heads * shape.head_dim * c10::elementSize(type));
}

}  // namespace keel
