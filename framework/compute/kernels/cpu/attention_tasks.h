// Divides attention blocks among threads, so that no two threads work on the same query of the same
// head.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "framework/compute/kernels/attention_kernel.h"
#include "framework/compute/kernels/masked_blocks.h"

namespace keel {

// A cluster is a set of blocks that are linked by common queries or keys, such as the blocks of one
// example. A task computes one head over one cluster. If that gives too few tasks for the threads,
// each task is split into several parts, which take stripes of the queries round-robin.
class AttentionTasks {
 public:
  using Visit =
      std::function<void(int64_t head, int64_t part, const MaskedBlock& block, Range queries)>;

  AttentionTasks(std::span<const MaskedBlock> blocks, int64_t heads);

  // Returns how many parts each task is split into. This depends only on the sizes and the number
  // of threads.
  int64_t parts() const { return parts_; }

  // Calls `visit` in parallel for every head and block. Calls with the same head and part that have
  // a query or a key in common are made by one thread, in the order of the blocks.
  void Run(const Visit& visit) const;

 private:
  std::vector<std::vector<MaskedBlock>> clusters_;
  int64_t heads_;
  int64_t parts_ = 1;
};

}  // namespace keel
