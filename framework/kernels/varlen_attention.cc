#include "framework/kernels/varlen_attention.h"

#include <algorithm>
#include <vector>

#include <ATen/ATen.h>

#include "framework/device/upload.h"
#include "framework/kernels/autograd.h"

namespace keel {
namespace {

using Round = std::vector<AttentionBlock>;

// The blocks of a round are all causal or all not, and have no query in common. The causal ones
// come first, since each is the first that its queries meet.
std::vector<Round> Rounds(std::span<const AttentionBlock> blocks) {
  std::vector<Round> rounds;
  for (const bool causal : {true, false}) {
    for (const AttentionBlock& block : blocks) {
      if (block.causal != causal) continue;
      const auto round = std::ranges::find_if(rounds, [&](const Round& each) {
        return each.back().causal == causal && each.back().queries.end <= block.queries.begin;
      });
      (round == rounds.end() ? rounds.emplace_back() : *round).push_back(block);
    }
  }
  return rounds;
}

// The queries or the keys of a round, end to end. Where they already lie so, nothing is copied.
class PackedRows {
 public:
  PackedRows(const Round& round, Range AttentionBlock::* side, c10::Device device)
      : span_(round.front().*side) {
    std::vector<int32_t> starts = {0};
    bool is_one_span = true;
    for (const AttentionBlock& block : round) {
      const Range rows = block.*side;
      is_one_span &= starts.size() == 1 || rows.begin == span_.end;
      span_.end = rows.end;
      most_ = std::max(most_, rows.size());
      starts.push_back(starts.back() + static_cast<int32_t>(rows.size()));
    }
    starts_ = Upload(at::tensor(starts, at::kInt), device);
    if (is_one_span) return;
    std::vector<int64_t> index;
    for (const AttentionBlock& block : round)
      std::ranges::copy(Indices(block.*side), std::back_inserter(index));
    index_ = Upload(at::tensor(index, at::kLong), device);
  }

  at::Tensor Of(const at::Tensor& x) const {
    return index_.defined() ? x.index_select(0, index_) : x.narrow(0, span_.begin, span_.size());
  }
  // Makes a change to the result of Of hold for `x`.
  void PutBack(const at::Tensor& x, const at::Tensor& rows) const {
    if (index_.defined()) x.index_copy_(0, index_, rows);
  }
  void AddTo(const at::Tensor& sum, const at::Tensor& rows) const {
    index_.defined() ? sum.index_add_(0, index_, Widened(rows)) : Of(sum).add_(rows);
  }

  const at::Tensor& starts() const { return starts_; }
  int64_t most() const { return most_; }

 private:
  Range span_;
  at::Tensor index_;
  at::Tensor starts_;
  int64_t most_ = 0;
};

struct Call {
  Call(const Qkv& in, const Round& round)
      : queries(round, &AttentionBlock::queries, in.q.device()),
        keys(round, &AttentionBlock::keys, in.q.device()) {
    const auto dense = [](const at::Tensor& x) { return x.stride(2) == 1 ? x : x.contiguous(); };
    sequences = {{dense(queries.Of(in.q)), dense(keys.Of(in.k)), dense(keys.Of(in.v))},
                 queries.starts(),
                 keys.starts(),
                 queries.most(),
                 keys.most(),
                 round.front().causal};
  }

  PackedRows queries;
  PackedRows keys;
  VarlenAttention::Sequences sequences;
};

}  // namespace

void VarlenAttention::Forward(const Qkv& in, std::span<const AttentionBlock> blocks,
                              const Attended& result) const {
  for (const Round& round : Rounds(blocks)) {
    const auto [queries, keys, sequences] = Call(in, round);
    const auto [output, log_sum_exp] = Attend(sequences);
    const Attended merged = {queries.Of(result.output), queries.Of(result.log_sum_exp)};
    Merge(merged, {output, log_sum_exp.t()}, sequences.causal);
    queries.PutBack(result.output, merged.output);
    queries.PutBack(result.log_sum_exp, merged.log_sum_exp);
  }
}

void VarlenAttention::Backward(const Qkv& in, std::span<const AttentionBlock> blocks,
                               const Attended& result, const at::Tensor& output_grad,
                               const Qkv& grads) const {
  const at::Tensor output = result.output.to(in.q.scalar_type());
  for (const Round& round : Rounds(blocks)) {
    const auto [queries, keys, sequences] = Call(in, round);
    const auto [q_grad, k_grad, v_grad] = Differentiate(
        sequences,
        {queries.Of(output).contiguous(), queries.Of(result.log_sum_exp).t().contiguous()},
        queries.Of(output_grad).contiguous());
    queries.AddTo(grads.q, q_grad);
    keys.AddTo(grads.k, k_grad);
    keys.AddTo(grads.v, v_grad);
  }
}

}  // namespace keel
