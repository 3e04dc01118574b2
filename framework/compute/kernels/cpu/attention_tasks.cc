#include "framework/compute/kernels/cpu/attention_tasks.h"

#include <algorithm>
#include <numeric>

#include <ATen/Parallel.h>

#include "framework/compute/kernels/cpu/threads.h"

namespace keel {
namespace {

using Cluster = std::vector<MaskedBlock>;

constexpr int64_t kStripe = 128;
constexpr int64_t kTasksPerThread = 8;

// Clusters the blocks that are linked by common queries or keys, using union-find. Returns for each
// block the index of the first block of its cluster.
std::vector<size_t> Leaders(std::span<const MaskedBlock> blocks) {
  std::vector<size_t> leader(blocks.size());
  std::iota(leader.begin(), leader.end(), 0);
  std::vector<size_t> order = leader;
  const auto find = [&](size_t i) {
    while (leader[i] != i) i = leader[i] = leader[leader[i]];
    return i;
  };
  for (const auto side : {&MaskedBlock::queries, &MaskedBlock::keys}) {
    std::ranges::sort(order, {}, [&](size_t i) { return (blocks[i].*side).begin; });
    int64_t reach = 0;
    for (size_t previous = 0; const size_t i : order) {
      if ((blocks[i].*side).begin < reach) {
        const auto [first, second] = std::minmax({find(previous), find(i)});
        leader[second] = first;
      }
      reach = std::max(reach, (blocks[i].*side).end);
      previous = i;
    }
  }
  for (size_t i = 0; i < leader.size(); ++i) leader[i] = find(i);
  return leader;
}

int64_t AttendedPairs(const Cluster& cluster) {
  int64_t pairs = 0;
  for (const MaskedBlock& block : cluster) pairs += block.queries.size() * block.keys.size();
  return pairs;
}

}  // namespace

AttentionTasks::AttentionTasks(std::span<const MaskedBlock> blocks, int64_t heads)
    : clusters_(blocks.size()), heads_(heads) {
  const std::vector<size_t> leaders = Leaders(blocks);
  int64_t longest = 1;
  for (size_t i = 0; i < blocks.size(); ++i) {
    clusters_[leaders[i]].push_back(blocks[i]);
    longest = std::max(longest, blocks[i].queries.size());
  }
  std::erase_if(clusters_, [](const Cluster& cluster) { return cluster.empty(); });
  // The largest clusters run first, so that the threads finish at about the same time.
  std::ranges::stable_sort(clusters_, std::greater(), AttendedPairs);

  const int64_t threads = at::get_num_threads();
  const int64_t whole_tasks = std::max<int64_t>(std::ssize(clusters_) * heads, 1);
  if (threads > 1) {
    parts_ = std::min(DivideRoundingUp(kTasksPerThread * threads, whole_tasks),
                      DivideRoundingUp(longest, kStripe));
  }
}

void AttentionTasks::Run(const Visit& visit) const {
  OnThreadsByTask(std::ssize(clusters_) * heads_ * parts_, [&](int64_t task) {
    const int64_t part = task % parts_;
    const int64_t head = task / parts_ % heads_;
    for (const MaskedBlock& block : clusters_[task / parts_ / heads_]) {
      if (parts_ == 1) {
        visit(head, part, block, block.queries);
        continue;
      }
      const auto [begin, end] = block.queries;
      for (int64_t stripe = begin / kStripe; stripe * kStripe < end; ++stripe) {
        if (stripe % parts_ != part) continue;
        visit(head, part, block,
              {std::max(begin, stripe * kStripe), std::min(end, (stripe + 1) * kStripe)});
      }
    }
  });
}

}  // namespace keel
