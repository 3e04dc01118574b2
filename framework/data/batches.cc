#include "framework/data/batches.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "framework/base/random.h"
#include "framework/base/status.h"

namespace keel {

BatchOrder::BatchOrder(int64_t examples, int64_t global_batch, uint64_t seed, bool shuffle)
    : examples_(examples), global_batch_(global_batch), seed_(seed), shuffle_(shuffle) {
  KEEL_CHECK(examples >= 1 && global_batch >= 1);
}

std::vector<int64_t> BatchOrder::Indices(int64_t step) {
  KEEL_CHECK(step >= 1);
  const int64_t epoch = (step - 1) / steps_per_epoch();
  if (epoch != arranged_epoch_) Arrange(epoch);
  const int64_t start = (step - 1) % steps_per_epoch() * global_batch_;
  const int64_t end = std::min(start + global_batch_, examples_);
  return {order_.begin() + start, order_.begin() + end};
}

void BatchOrder::Arrange(int64_t epoch) {
  arranged_epoch_ = epoch;
  order_.resize(examples_);
  std::iota(order_.begin(), order_.end(), int64_t{0});
  if (!shuffle_) return;
  // Fisher-Yates by hand: std::shuffle differs from one standard library to the next.
  const RandomStream random(seed_, absl::StrCat("order of epoch ", epoch));
  for (size_t i = order_.size() - 1; i > 0; --i) {
    std::swap(order_[i], order_[random.Bits(i) % (i + 1)]);
  }
}

}  // namespace keel
