#include "framework/compute/kernels/varlen_attention.h"

#include <vector>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

Qkv PackedInputs(const VarlenCall& call, const Qkv& in) {
  const auto dense = [](const at::Tensor& x) { return x.stride(2) == 1 ? x : x.contiguous(); };
  return {dense(call.queries.Of(in.q)), dense(call.keys.Of(in.k)), dense(call.keys.Of(in.v))};
}

at::Tensor Narrowed(const at::Tensor& x, int64_t dim, Range range) {
  return x.narrow(dim, range.begin, range.size());
}

VarlenAttention::Sequences SequencesOf(const SequenceRun& run, const Qkv& packed, BlockMask mask,
                                       const AttentionOptions& options) {
  return {{Narrowed(packed.q, 0, run.queries), Narrowed(packed.k, 0, run.keys),
           Narrowed(packed.v, 0, run.keys)},
          run.query_starts,
          run.key_starts,
          run.most_queries,
          run.most_keys,
          mask != BlockMask::kNone,
          options};
}

// Sums the gradients of the copies of each shared key, in float32 or wider. Keys and values are
// scattered in one call, because each deterministic scatter has to sort its index.
Qkv SumOverCopies(const PackedRows& keys, const Qkv& grads, int64_t tokens) {
  if (!keys.gathers()) return grads;
  const at::Tensor both = at::cat({grads.k, grads.v}, 1);
  const at::Tensor sum =
      both.new_zeros({tokens, both.size(1), both.size(2)}, WideType(both.scalar_type()));
  keys.AddTo(sum, both);
  const std::vector<at::Tensor> halves = sum.to(both.scalar_type()).chunk(2, 1);
  return {grads.q, halves[0], halves[1]};
}

}  // namespace

VarlenTarget VarlenAttention::TargetOf(const Qkv& in) const {
  return {Rules(in.q.device()), in.q.size(1), in.q.device()};
}

std::shared_ptr<const std::vector<VarlenCall>> VarlenAttention::MergedCalls(
    const Qkv& in, const AttentionPlan& plan) const {
  return plan.Remember(this, in.q.size(1),
                       [&] { return CallsToMerge(plan.blocks(), TargetOf(in)); });
}

Qkv VarlenAttention::DifferentiateCall(const VarlenCall& call, const AttentionOptions& options,
                                       const Qkv& in, const Attended& merged,
                                       const at::Tensor& grad) const {
  const Qkv packed = PackedInputs(call, in);
  std::vector<at::Tensor> q_grads, k_grads, v_grads;
  for (const SequenceRun& run : call.backward) {
    const auto [q, k, v] =
        Differentiate(SequencesOf(run, packed, call.mask, options),
                      {Narrowed(merged.output, 0, run.queries).contiguous(),
                       Narrowed(merged.log_sum_exp, 1, run.queries).contiguous()},
                      Narrowed(grad, 0, run.queries).contiguous());
    q_grads.push_back(q);
    k_grads.push_back(k);
    v_grads.push_back(v);
  }
  const auto joined = [](const PackedRows& rows, const std::vector<at::Tensor>& parts) {
    return rows.Unpadded(parts.size() == 1 ? parts.front() : at::cat(parts));
  };
  return {joined(call.queries, q_grads), joined(call.keys, k_grads), joined(call.keys, v_grads)};
}

void VarlenAttention::Forward(const Qkv& in, const AttentionPlan& plan,
                              const Attended& result) const {
  if (plan.options().soft_cap > 0) return AttentionKernel::Forward(in, plan, result);
  const auto calls = MergedCalls(in, plan);
  for (const VarlenCall& call : *calls) {
    const PackedRows& queries = call.queries;
    const auto [output, log_sum_exp] = Attend(SequencesOf(
        call.forward, PackedInputs(call, in), call.mask, {.scale = plan.options().scale}));
    const Attended merged = {queries.Select(result.output), queries.Select(result.log_sum_exp)};
    Merge(merged, {queries.Unpadded(output), queries.Unpadded(log_sum_exp.t())},
          call.mask == BlockMask::kCausal);
    queries.PutBack(result.output, merged.output);
    queries.PutBack(result.log_sum_exp, merged.log_sum_exp);
  }
}

void VarlenAttention::Backward(const Qkv& in, const AttentionPlan& plan, const Attended& result,
                               const at::Tensor& output_grad, const Qkv& grads) const {
  if (plan.options().soft_cap > 0)
    return AttentionKernel::Backward(in, plan, result, output_grad, grads);
  const at::Tensor output = result.output.to(in.q.scalar_type());
  const auto calls = MergedCalls(in, plan);
  for (const VarlenCall& call : *calls) {
    const PackedRows& queries = call.queries;
    const auto [q_grad, k_grad, v_grad] = DifferentiateCall(
        call, {.scale = plan.options().scale}, in,
        {queries.Of(output), queries.Of(result.log_sum_exp).t()}, queries.Of(output_grad));
    queries.AddTo(grads.q, q_grad);
    call.keys.AddTo(grads.k, k_grad);
    call.keys.AddTo(grads.v, v_grad);
  }
}

WholeAttention VarlenAttention::AttendAll(const Qkv& in, const AttentionPlan& plan) const {
  const AttentionOptions& options = plan.options();
  if (options.soft_cap > 0 || (options.window > 0 && !Rules(in.q.device()).has_windows))
    return AttentionKernel::AttendAll(in, plan);
  const auto single = plan.Remember(this, in.q.size(1), [&] {
    return SingleCall(plan.whole_blocks(), in.q.size(0), TargetOf(in));
  });
  if (!*single) return AttentionKernel::AttendAll(in, plan);
  const VarlenCall& forward = **single;
  const Attended result =
      Attend(SequencesOf(forward.forward, PackedInputs(forward, in), forward.mask, options));
  return {forward.queries.Unpadded(result.output),
          [this, single, options, in, result](const at::Tensor& grad) {
            const VarlenCall& call = **single;
            return SumOverCopies(
                call.keys, DifferentiateCall(call, options, in, result, call.queries.Of(grad)),
                in.k.size(0));
          }};
}

}  // namespace keel
