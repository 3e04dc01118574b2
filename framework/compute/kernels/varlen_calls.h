// Lays a micro-batch's attention blocks out as calls to a variable-length attention library.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "framework/compute/kernels/flash_attention.h"

namespace keel {

// How a library wants to be called.
struct VarlenRules {
  // A causal sequence may have more keys than queries, and its last query then sees the last key.
  bool aligns_bottom_right = false;
  // It builds a graph for each new count of tokens or sequences, so both are padded.
  bool wants_few_shapes = false;
  // Above 0 for flash attention's deterministic backward pass; see BackwardRuns.
  int multiprocessors = 0;
};

// The queries or the keys of a call: some rows of a tensor, end to end, and then rows of zeros.
// Where the rows already lie so, nothing is copied.
class PackedRows {
 public:
  PackedRows(const std::vector<Range>& ranges, int64_t padding, c10::Device device);

  at::Tensor Of(const at::Tensor& x) const { return Padded(Select(x)); }
  at::Tensor Select(const at::Tensor& x) const;
  at::Tensor Padded(const at::Tensor& rows) const;
  at::Tensor Unpadded(const at::Tensor& rows) const { return rows.narrow(0, 0, count_); }

  // Makes a change to the result of Select hold for `x`.
  void PutBack(const at::Tensor& x, const at::Tensor& rows) const;
  // `rows` has the shape of Select's result.
  void AddTo(const at::Tensor& sum, const at::Tensor& rows) const;

  bool gathers() const { return index_.defined(); }

 private:
  int64_t first_ = 0;
  int64_t count_ = 0;
  int64_t padding_ = 0;
  at::Tensor index_;
};

// Consecutive sequences of a call. None is empty.
struct SequenceRun {
  Range queries;  // Among the call's packed rows.
  Range keys;
  at::Tensor query_starts;  // [sequences + 1], int32, from 0, on the device.
  at::Tensor key_starts;
  int64_t most_queries = 0;
  int64_t most_keys = 0;
};

struct VarlenCall {
  PackedRows queries;
  PackedRows keys;
  bool causal = false;
  SequenceRun forward;                // All sequences.
  std::vector<SequenceRun> backward;  // The same, in one run or several.
};

// What calls are laid out for.
struct VarlenTarget {
  VarlenRules rules;
  int64_t query_heads = 0;
  c10::Device device = c10::kCPU;
};

// As few calls as can be, whose results are then merged in order by their log-sum-exp.
std::vector<VarlenCall> CallsToMerge(std::span<const AttentionBlock> blocks,
                                     const VarlenTarget& target);

// One causal call that leaves nothing to merge, and whose queries are all tokens in order. A
// response that shares a prompt gets a copy of the prompt's keys in front of its own. Nothing if
// the blocks or the library do not allow that, or if the copies would be too large.
std::optional<VarlenCall> SingleCall(std::span<const AttentionBlock> blocks, int64_t tokens,
                                     const VarlenTarget& target);

// Splits sequences, given their numbers of query-key pairs, into runs for the backward pass.
//
// Deterministic flash attention gives every sequence and head ceil(multiprocessors / (sequences x
// heads)) thread blocks, whatever its length. A long sequence among short ones would leave most of
// the GPU idle, so it gets a call of its own.
std::vector<Range> BackwardRuns(std::span<const int64_t> pairs, int64_t heads, int multiprocessors);

}  // namespace keel
