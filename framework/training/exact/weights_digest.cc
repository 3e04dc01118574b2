#include "framework/training/exact/weights_digest.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <type_traits>

#include "framework/compute/kernels/cpu/threads.h"
#include "framework/core/base/random.h"
#include "framework/training/engine/parameter_copies.h"

namespace keel {
namespace {

constexpr uint64_t kDigestMask = (uint64_t{1} << 48) - 1;

// Returns the flat indices in the whole parameter of the shard's element `element`, and of those
// that follow it without a gap.
Range RunInWholeParameter(const Parameter& parameter, int64_t element) {
  if (!parameter.shard.dim) return {element, parameter.local_size()};
  const int64_t dim = *parameter.shard.dim;
  const int64_t inner =
      c10::multiply_integers(parameter.shape.begin() + dim + 1, parameter.shape.end());
  const int64_t local_row = parameter.shard.range.size() * inner;
  const int64_t row_start = element / local_row * parameter.shape[dim] * inner;
  int64_t within = element % local_row;
  Range piece = parameter.shard.range;
  for (const Range each : parameter.shard_pieces) {
    piece = each;
    if (within < piece.size() * inner) break;
    within -= piece.size() * inner;
  }
  return {row_start + piece.begin * inner + within, row_start + piece.end * inner};
}

// `values` starts at the shard's element `first`.
template <typename Float>
uint64_t HashOfElements(const Parameter& parameter, const Float* values, int64_t first,
                        int64_t count) {
  using Bits = std::conditional_t<std::is_same_v<Float, float>, uint32_t, uint64_t>;
  const RandomStream of_name(0, parameter.name);
  std::atomic<uint64_t> total = 0;
  OnThreadsByRow(count, 1, [&](Range own) {
    uint64_t sum = 0;
    for (int64_t i = own.begin; i < own.end;) {
      const Range run = RunInWholeParameter(parameter, first + i);
      const int64_t end = std::min(own.end, i + run.size());
      for (int64_t index = run.begin; i < end; ++i, ++index)
        sum += of_name.Bits(index * RandomStream::kSecondFactor + std::bit_cast<Bits>(values[i]));
    }
    total += sum;
  });
  return total;
}

}  // namespace

int64_t DigestOfWeights(const ModelRunner& runner) {
  uint64_t sum = 0;
  for (const OwnedSlice& slice : runner.store().slices()) {
    const Range counted = ShareOf(runner, slice);
    if (counted.empty()) continue;
    const at::Tensor values =
        slice.value.narrow(0, counted.begin - slice.elements.begin, counted.size()).cpu();
    const auto hash = [&](const auto* floats) {
      return HashOfElements(*slice.parameter, floats, counted.begin, counted.size());
    };
    sum += values.scalar_type() == at::kDouble ? hash(values.const_data_ptr<double>())
                                               : hash(values.const_data_ptr<float>());
  }
  const at::Tensor total =
      at::full({}, static_cast<int64_t>(sum & kDigestMask),
               runner.store().slices().front().value.options().dtype(at::kLong));
  runner.state().world.AllReduce(total).Wait();
  return total.item<int64_t>() & static_cast<int64_t>(kDigestMask);
}

}  // namespace keel
