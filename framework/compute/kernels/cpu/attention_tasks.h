// Shares attention's blocks among threads, so that no two work on one query of one head.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "framework/compute/kernels/attention_kernel.h"

namespace keel {

// A task is one head over one cluster of blocks, such as an example's. Where that makes too few for
// the threads, a cluster's queries are cut into stripes, which are dealt to several parts.
class AttentionTasks {
 public:
  using Visit =
      std::function<void(int64_t head, int64_t part, const AttentionBlock& block, Range queries)>;

  AttentionTasks(std::span<const AttentionBlock> blocks, int64_t heads);

  // It depends only on the sizes and the number of threads.
  int64_t parts() const { return parts_; }

  // Calls of one head and part that have a query or a key in common come in the blocks' order, from
  // one thread.
  void Run(const Visit& visit) const;

 private:
  std::vector<std::vector<AttentionBlock>> clusters_;
  int64_t heads_;
  int64_t parts_ = 1;
};

}  // namespace keel
