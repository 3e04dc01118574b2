#include "framework/compute/kernels/varlen_calls.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"
#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

// A separate backward call is worth its launch overhead only if it saves a multiprocessor this many
// query-key pairs, which is the work of a causal sequence of 1,024 tokens.
constexpr int64_t kPairsWorthACall = 1 << 19;
// Copying shared prompts may give a call at most this many times as many keys as queries.
constexpr int64_t kMostKeysPerQuery = 4;

// Some queries, and all of the keys that they see in one call.
struct VarlenSequence {
  Range queries;
  std::vector<Range> keys;
};

int64_t TotalSize(const std::vector<Range>& ranges) {
  return std::transform_reduce(ranges.begin(), ranges.end(), int64_t{0}, std::plus(),
                               std::mem_fn(&Range::size));
}

// The cumulative sequence lengths (cu_seqlens) of a call's queries or of its keys.
struct Offsets {
  void Add(int64_t length) { starts.push_back(starts.back() + length); }
  int64_t Length(int64_t sequence) const { return starts[sequence + 1] - starts[sequence]; }

  // Appends short padding sequences, so that the number of sequences is a power of two, and the
  // number of rows is one of at most eight sizes between consecutive powers of two. Returns the
  // number of rows added.
  int64_t PadToFewShapes() {
    constexpr int64_t kLeastAdded = 8;
    const int64_t sequences = std::ssize(starts) - 1;
    const auto added =
        static_cast<int64_t>(std::bit_ceil<uint64_t>(sequences + kLeastAdded)) - sequences;
    const int64_t least = starts.back() + added;
    const auto step =
        static_cast<int64_t>(std::max<uint64_t>(std::bit_floor<uint64_t>(least) / 8, 64));
    const Range padding = {starts.back(), DivideRoundingUp(least, step) * step};
    for (int64_t i = 0; i < added; ++i) Add(padding.Part(i, added).size());
    return padding.size();
  }

  Range Rows(Range sequences) const { return {starts[sequences.begin], starts[sequences.end]}; }

  at::Tensor Uploaded(Range sequences, c10::Device device) const {
    const at::Tensor some =
        at::tensor(at::IntArrayRef(starts).slice(sequences.begin, sequences.size() + 1));
    return Upload((some - starts[sequences.begin]).to(at::kInt), device);
  }

  int64_t Longest(Range sequences) const {
    int64_t longest = 0;
    for (int64_t i = sequences.begin; i < sequences.end; ++i)
      longest = std::max(longest, Length(i));
    return longest;
  }

  std::vector<int64_t> starts = {0};
};

VarlenCall CallOf(const std::vector<VarlenSequence>& sequences, BlockMask mask,
                  const VarlenTarget& target) {
  std::vector<Range> query_rows, key_rows;
  Offsets queries, keys;
  for (const VarlenSequence& sequence : sequences) {
    query_rows.push_back(sequence.queries);
    key_rows.insert(key_rows.end(), sequence.keys.begin(), sequence.keys.end());
    queries.Add(sequence.queries.size());
    keys.Add(TotalSize(sequence.keys));
  }
  const auto packed = [&](const std::vector<Range>& rows, Offsets& offsets) {
    return PackedRows(rows, target.rules.wants_few_shapes ? offsets.PadToFewShapes() : 0,
                      mask == BlockMask::kReversed, target.device);
  };
  VarlenCall call = {packed(query_rows, queries), packed(key_rows, keys), mask};

  const auto run_of = [&](Range some) {
    const at::Tensor query_starts = queries.Uploaded(some, target.device);
    return SequenceRun{
        queries.Rows(some),
        keys.Rows(some),
        query_starts,
        keys.starts == queries.starts ? query_starts : keys.Uploaded(some, target.device),
        queries.Longest(some),
        keys.Longest(some)};
  };
  std::vector<int64_t> pairs(queries.starts.size() - 1);
  for (int64_t i = 0; i < std::ssize(pairs); ++i)
    pairs[i] = queries.Length(i) *
               (keys.Length(i) - (mask == BlockMask::kNone ? 0 : queries.Length(i) / 2));
  call.forward = run_of({0, std::ssize(pairs)});
  for (const Range some : BackwardRuns(pairs, target.query_heads, target.rules.multiprocessors))
    call.backward.push_back(some.size() == std::ssize(pairs) ? call.forward : run_of(some));
  return call;
}

// Returns whether the longest sequence would take more than twice as long as perfectly balanced
// work, and the difference is worth another call.
bool IsImbalanced(std::span<const int64_t> pairs, int64_t heads, int multiprocessors) {
  if (pairs.size() < 2 || multiprocessors == 0) return false;
  const int64_t thread_blocks = DivideRoundingUp(multiprocessors, std::ssize(pairs) * heads);
  const int64_t slowest = std::ranges::max(pairs) / thread_blocks;
  const int64_t even = std::reduce(pairs.begin(), pairs.end()) * heads / multiprocessors;
  return slowest > 2 * even && slowest - even > kPairsWorthACall;
}

}  // namespace

PackedRows::PackedRows(const std::vector<Range>& ranges, int64_t padding, bool backwards,
                       c10::Device device)
    : first_(ranges.front().begin), count_(TotalSize(ranges)), padding_(padding) {
  const auto has_gap = [](Range a, Range b) { return a.end != b.begin; };
  if (!backwards && std::ranges::adjacent_find(ranges, has_gap) == ranges.end()) return;
  std::vector<int64_t> index;
  for (const Range range : ranges) {
    for (int64_t i = 0; i < range.size(); ++i)
      index.push_back(backwards ? range.end - 1 - i : range.begin + i);
  }
  index_ = Upload(at::tensor(index, at::kLong), device);
}

at::Tensor PackedRows::Select(const at::Tensor& x) const {
  return gathers() ? x.index_select(0, index_) : x.narrow(0, first_, count_);
}

at::Tensor PackedRows::Padded(const at::Tensor& rows) const {
  if (padding_ == 0) return rows;
  std::vector<int64_t> shape = rows.sizes().vec();
  shape[0] = padding_;
  return at::cat({rows, rows.new_zeros(shape)});
}

void PackedRows::PutBack(const at::Tensor& x, const at::Tensor& rows) const {
  if (gathers()) x.index_copy_(0, index_, rows);
}

void PackedRows::AddTo(const at::Tensor& sum, const at::Tensor& rows) const {
  gathers() ? sum.index_add_(0, index_, Widened(rows)) : Select(sum).add_(rows);
}

// The blocks of one call all have the same mask, and have no query in common. The
// causal calls come first, since a causal block initialises the result of its queries.
std::vector<VarlenCall> CallsToMerge(std::span<const MaskedBlock> blocks,
                                     const VarlenTarget& target) {
  std::vector<VarlenCall> calls;
  for (const BlockMask mask : {BlockMask::kCausal, BlockMask::kNone, BlockMask::kReversed}) {
    std::vector<std::vector<VarlenSequence>> rounds;
    for (const MaskedBlock& block : blocks) {
      if (block.mask != mask) continue;
      const auto round = std::ranges::find_if(
          rounds, [&](const auto& each) { return each.back().queries.end <= block.queries.begin; });
      (round == rounds.end() ? rounds.emplace_back() : *round)
          .push_back({block.queries, {block.keys}});
    }
    for (const auto& round : rounds) calls.push_back(CallOf(round, mask, target));
  }
  return calls;
}

std::optional<VarlenCall> SingleCall(std::span<const MaskedBlock> blocks, int64_t tokens,
                                     const VarlenTarget& target) {
  std::vector<VarlenSequence> sequences;
  int64_t end = 0;
  for (const auto& [queries, keys, mask] : blocks) {
    if (mask != BlockMask::kCausal) continue;
    if (queries.begin != end) return std::nullopt;
    sequences.push_back({queries, {keys}});
    end = queries.end;
  }
  if (end != tokens) return std::nullopt;

  // The keys of a block that is not causal go in front of those of each sequence that it covers.
  int64_t all_keys = tokens;
  for (const auto& [queries, keys, mask] : blocks) {
    if (mask == BlockMask::kCausal) continue;
    if (!target.rules.aligns_bottom_right) return std::nullopt;
    auto sequence = std::ranges::upper_bound(
        sequences, queries.begin, {}, [](const VarlenSequence& each) { return each.queries.end; });
    for (; sequence != sequences.end() && sequence->queries.begin < queries.end; ++sequence) {
      if (sequence->queries.begin < queries.begin || sequence->queries.end > queries.end)
        return std::nullopt;
      sequence->keys.insert(sequence->keys.begin(), keys);
      all_keys += keys.size();
    }
  }
  if (all_keys > kMostKeysPerQuery * tokens) return std::nullopt;

  // A prompt followed by its first response is one ordinary causal sequence, which needs no copy.
  std::vector<VarlenSequence> joined;
  for (const VarlenSequence& sequence : sequences) {
    if (joined.empty() ||
        !std::ranges::equal(joined.back().keys,
                            std::span(sequence.keys).first(sequence.keys.size() - 1))) {
      joined.push_back(sequence);
    } else {
      joined.back() = {{joined.back().queries.begin, sequence.queries.end}, sequence.keys};
    }
  }
  return CallOf(joined, BlockMask::kCausal, target);
}

std::vector<Range> BackwardRuns(std::span<const int64_t> pairs, int64_t heads,
                                int multiprocessors) {
  std::vector<Range> runs;
  for (std::vector<Range> waiting = {{0, std::ssize(pairs)}}; !waiting.empty();) {
    const Range run = waiting.back();
    waiting.pop_back();
    const std::span<const int64_t> some = pairs.subspan(run.begin, run.size());
    if (IsImbalanced(some, heads, multiprocessors)) {
      const int64_t longest = run.begin + (std::ranges::max_element(some) - some.begin());
      waiting.insert(waiting.end(),
                     {{longest + 1, run.end}, {longest, longest + 1}, {run.begin, longest}});
    } else if (!run.empty()) {
      runs.push_back(run);
    }
  }
  return runs;
}

}  // namespace keel
