#include "framework/compute/kernels/exact/sharded_matmul.h"

#include <algorithm>
#include <stdexcept>

#include "framework/compute/collectives/group.h"
#include "framework/compute/kernels/exact/ordered_matmul.h"
#include "framework/compute/kernels/shards.h"

namespace keel {
namespace {

constexpr int64_t kSumBlock = OrderedMatmulLoops::kBlock;
// Blocks are summed within spans of this length, and then the spans are. Adding a vocabulary's
// hundreds of blocks to one running sum would round more than a library's matmul does.
constexpr int64_t kSumSpan = 16 * kSumBlock;

// Returns the ranges of the whole weight's dimension `dim` that this rank multiplies with, in
// order.
std::vector<Range> RangesAlong(const Parameter& weight, int64_t dim,
                               const std::optional<Range>& selected) {
  if (weight.shard.dim != dim) return {selected.value_or(Range{0, weight.shape[dim]})};
  std::vector<Range> ranges = PiecesOf(weight);
  if (!selected) return ranges;
  // Only whole sections of a fused weight are ever selected.
  for (int64_t place = 0; const Range range : ranges) {
    if (*selected == Range{place, place + range.size()}) return {range};
    place += range.size();
  }
  throw std::logic_error("exact mode cannot order a sum over part of a shard of " + weight.name);
}

// A running sum is [rows, 3, columns], and these are its parts.
at::Tensor FinishedSpans(const at::Tensor& state) { return state.select(1, 0); }
at::Tensor FinishedBlocks(const at::Tensor& state) { return state.select(1, 1); }
at::Tensor UnfinishedBlock(const at::Tensor& state) { return state.select(1, 2); }

// `first` is the index in the whole weight at which `a` and `b` start. They lie within one span.
void ContinueSpan(const at::Tensor& state, const at::Tensor& a, const at::Tensor& b,
                  int64_t first) {
  using Start = OrderedMatmulLoops::Start;
  const at::Tensor finished = FinishedBlocks(state), unfinished = UnfinishedBlock(state);
  const auto add = [&](const at::Tensor& sum, int64_t begin, int64_t end, Start start) {
    MultiplyInOrder(sum, a.slice(1, begin, end), b.slice(0, begin, end), start);
  };
  const int64_t depth = a.size(1);
  const int64_t lead = (kSumBlock - first % kSumBlock) % kSumBlock;
  add(unfinished, 0, lead, Start::kContinueBlock);
  if (depth < lead) return;
  if (lead > 0) finished.add_(unfinished);
  const int64_t tail = depth - (depth - lead) % kSumBlock;
  add(finished, lead, tail, Start::kAdd);
  add(unfinished, tail, depth, Start::kOverwrite);
}

void ContinueSum(const at::Tensor& state, const at::Tensor& a, const at::Tensor& b, int64_t first) {
  for (int64_t begin = 0, end = 0; begin < a.size(1); begin = end) {
    end = std::min(a.size(1), begin + kSumSpan - (first + begin) % kSumSpan);
    ContinueSpan(state, a.slice(1, begin, end), b.slice(0, begin, end), first + begin);
    if ((first + end) % kSumSpan != 0) continue;
    FinishedSpans(state).add_(FinishedBlocks(state));
    FinishedBlocks(state).zero_();
  }
}

// The rows go on in several parts, so that the next rank can start before this one has finished.
void PassSumAlongRanks(const Group& tp, const at::Tensor& state, const at::Tensor& a,
                       const at::Tensor& b, int64_t first) {
  const int parts = 4 * tp.size() - 3;
  for (int part = 0; part < parts; ++part) {
    const auto [begin, end] = Range{0, a.size(0)}.Part(part, parts);
    const at::Tensor rows = state.slice(0, begin, end);
    if (tp.rank() > 0) tp.SendReceive({}, {{tp.rank() - 1, rows}}).Wait();
    ContinueSum(rows, a.slice(0, begin, end), b, first);
    if (tp.rank() + 1 < tp.size()) tp.SendReceive({{tp.rank() + 1, rows}}, {}).Wait();
  }
}

}  // namespace

void MultiplyShardsInOrder(const Projection& projection, SumOver over, const at::Tensor& out,
                           const at::Tensor& a, const at::Tensor& b, bool adds) {
  const Parameter& weight = *projection.weight;
  const bool over_outputs = over == SumOver::kOutputs;
  const int64_t dim = over_outputs == projection.transposed ? 1 : 0;
  const std::vector<Range> ranges =
      RangesAlong(weight, dim, over_outputs ? projection.outputs : std::nullopt);
  const Group tp = weight.shard.dim == dim ? *weight.ordered_over : Group();
  const int64_t first = ranges.front().begin;
  if (tp.size() == 1 && first % kSumBlock == 0 && first % kSumSpan + a.size(1) <= kSumSpan) {
    const at::Tensor sum = adds ? out.new_empty(out.sizes()) : out;
    MultiplyInOrder(sum, a, b, OrderedMatmulLoops::Start::kOverwrite);
    if (adds) out.add_(sum);
    return;
  }

  const int last = tp.size() - 1;
  const at::Tensor state = out.new_zeros({out.size(0), 3, out.size(1)});
  int64_t place = 0;
  for (const Range& range : ranges) {
    if (&range != &ranges.front() && last > 0) {
      if (tp.rank() == last) tp.SendReceive({{0, state}}, {}).Wait();
      if (tp.rank() == 0) tp.SendReceive({}, {{last, state}}).Wait();
    }
    PassSumAlongRanks(tp, state, a.narrow(1, place, range.size()), b.narrow(0, place, range.size()),
                      range.begin);
    place += range.size();
  }
  if (!adds) out.zero_();
  if (tp.rank() == last)
    out.add_(FinishedSpans(state) + (FinishedBlocks(state) + UnfinishedBlock(state)));
}

}  // namespace keel
