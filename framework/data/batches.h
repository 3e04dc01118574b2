// Which examples each step trains on.
#pragma once

#include <cstdint>
#include <vector>

namespace keel {

// A step's batch is a function of the seed and the step alone, so neither the layout nor a resumed
// run can change it. Each epoch visits every example once. Not for use by two threads at once.
class BatchOrder {
 public:
  // Both counts are at least 1. Without `shuffle`, every epoch is in file order.
  BatchOrder(int64_t examples, int64_t global_batch, uint64_t seed, bool shuffle);

  int64_t steps_per_epoch() const { return (examples_ - 1) / global_batch_ + 1; }

  // Steps count from 1. An epoch's last batch may be short.
  std::vector<int64_t> Indices(int64_t step);

 private:
  void Arrange(int64_t epoch);

  int64_t examples_;
  int64_t global_batch_;
  uint64_t seed_;
  bool shuffle_;
  int64_t arranged_epoch_ = -1;
  std::vector<int64_t> order_;
};

}  // namespace keel
