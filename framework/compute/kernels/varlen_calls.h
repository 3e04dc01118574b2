// Groups a micro-batch's attention blocks into calls to a variable-length attention library.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "framework/compute/kernels/masked_blocks.h"

namespace keel {

// Describes what an attention library supports, and how it is best called.
struct VarlenRules {
  // If true, a causal sequence may have more keys than queries. The mask is then aligned so that
  // the last query sees the last key.
  bool aligns_bottom_right = false;
  // If true, the library builds a graph for each new number of tokens or sequences, so both numbers
  // are padded to one of a few sizes.
  bool wants_few_shapes = false;
  // The GPU's number of multiprocessors if flash attention's deterministic backward pass is in use,
  // and otherwise 0. See BackwardRuns.
  int multiprocessors = 0;
  bool has_windows = false;  // Whether the library can apply a sliding window to a causal sequence.
};

// Packs the queries or the keys of a call: it concatenates some ranges of a tensor's rows, and
// appends `padding` rows of zeros. If the ranges are already adjacent and there is no padding,
// nothing is copied. With `backwards`, each range's rows are taken in the opposite order.
class PackedRows {
 public:
  PackedRows(const std::vector<Range>& ranges, int64_t padding, bool backwards, c10::Device device);

  at::Tensor Of(const at::Tensor& x) const { return Padded(Select(x)); }
  at::Tensor Select(const at::Tensor& x) const;
  at::Tensor Padded(const at::Tensor& rows) const;
  at::Tensor Unpadded(const at::Tensor& rows) const { return rows.narrow(0, 0, count_); }

  // Writes `rows`, a result of Select that the caller has modified, back into `x`. This does
  // nothing if Select returns a view.
  void PutBack(const at::Tensor& x, const at::Tensor& rows) const;
  // Adds `rows` to the selected rows of `sum`. `rows` has the shape of Select's result.
  void AddTo(const at::Tensor& sum, const at::Tensor& rows) const;

  bool gathers() const { return index_.defined(); }

 private:
  int64_t first_ = 0;
  int64_t count_ = 0;
  int64_t padding_ = 0;
  at::Tensor index_;
};

// A run of consecutive sequences of a call. None of them is empty.
struct SequenceRun {
  Range queries;  // Indices into the call's packed rows.
  Range keys;
  at::Tensor query_starts;  // [sequences + 1], int32, from 0, on the device.
  at::Tensor key_starts;
  int64_t most_queries = 0;
  int64_t most_keys = 0;
};

struct VarlenCall {
  PackedRows queries;
  PackedRows keys;
  // Reversed blocks are packed backwards, which makes them causal for the library.
  BlockMask mask = BlockMask::kNone;
  SequenceRun forward;                // One run with all sequences.
  std::vector<SequenceRun> backward;  // The same sequences, in one or more runs.
};

// The library, number of heads and device that calls are planned for.
struct VarlenTarget {
  VarlenRules rules;
  int64_t query_heads = 0;
  c10::Device device = c10::kCPU;
};

// Covers the blocks with as few calls as possible. The caller must merge their results in order, by
// log-sum-exp.
std::vector<VarlenCall> CallsToMerge(std::span<const MaskedBlock> blocks,
                                     const VarlenTarget& target);

// Covers the blocks with one causal call, whose queries are all tokens in order and whose result
// needs no merging. A response that shares a prompt gets a copy of the prompt's keys in front of
// its own. This returns nullopt if the blocks or the library do not allow such a call, or if the
// copies would be too large.
std::optional<VarlenCall> SingleCall(std::span<const MaskedBlock> blocks, int64_t tokens,
                                     const VarlenTarget& target);

// Splits a call's sequences into runs, each of which gets its own backward call. `pairs` holds each
// sequence's number of query-key pairs.
//
// Deterministic flash attention gives every sequence and head ceil(multiprocessors / (sequences x
// heads)) thread blocks, whatever its length. A long sequence among short ones would leave most of
// the GPU idle, so it gets a call of its own.
std::vector<Range> BackwardRuns(std::span<const int64_t> pairs, int64_t heads, int multiprocessors);

}  // namespace keel
