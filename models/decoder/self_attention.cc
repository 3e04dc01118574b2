#include "models/decoder/self_attention.h"

#include <array>

#include <ATen/ATen.h>

namespace keel {
namespace {

std::vector<Projection> AddQkv(const DecoderSpec& spec, const LayerBuilder& add) {
  const ModelShape& shape = spec.shape;
  const bool bias = spec.attention.qkv_bias;
  if (!spec.attention.fused_name.empty())
    return add.JoinedQkv("self_attn." + spec.attention.fused_name, shape, bias);
  return {add.Column("self_attn.q_proj", shape.width, shape.query_heads * shape.head_dim, bias),
          add.KeyColumn("self_attn.k_proj", shape, bias),
          add.KeyColumn("self_attn.v_proj", shape, bias)};
}

DecoderNorm AddQkNorm(const DecoderSpec& spec, const LayerBuilder& add, std::string_view name,
                      int64_t heads) {
  const QkNorm kind = spec.attention.qk_norm;
  return {spec, add, kind == QkNorm::kNone ? "" : name,
          spec.shape.head_dim * (kind == QkNorm::kAllHeads ? heads : 1)};
}

}  // namespace

SelfAttention::SelfAttention(const DecoderSpec& spec, const LayerSpec& layer,
                             const LayerBuilder& add)
    : spec_(spec),
      layer_(layer),
      tp_(add.tp),
      heads_(add.LocalHeads(spec.shape)),
      qkv_(AddQkv(spec, add)),
      output_(add.Row("self_attn.o_proj", spec.shape.query_heads * spec.shape.head_dim,
                      spec.shape.width, spec.attention.output_bias)),
      query_norm_(AddQkNorm(spec, add, "self_attn.q_norm", spec.shape.query_heads)),
      key_norm_(AddQkNorm(spec, add, "self_attn.k_norm", spec.shape.key_heads)) {}

at::Tensor SelfAttention::Forward(const Activation& x, const BlockInputs& inputs) const {
  const AttentionSpec& attention = spec_.attention;
  const int64_t queries = heads_.queries.size();
  const int64_t keys = heads_.keys().size();
  const std::array counts = {queries, keys, keys};
  at::Tensor heads = WithNormedHeads(ColumnLinear(tp_, x, inputs.ids.size(0), qkv_)
                                         .unflatten(1, {queries + 2 * keys, spec_.shape.head_dim}),
                                     counts);
  if (attention.clip > 0) heads = heads.clamp(-attention.clip, attention.clip);
  if (layer_.rotary) heads = layer_.rotary->Apply(heads, queries + keys, inputs);

  // A window that every sequence fits in changes nothing.
  const AttentionOptions options = {layer_.window < inputs.position_limit ? layer_.window : 0,
                                    attention.soft_cap, attention.scale};
  const std::vector<at::Tensor> qkv = heads.split_with_sizes(counts, 1);
  const at::Tensor attended =
      inputs.attention->AttendWith({qkv[0], qkv[1], qkv[2]}, heads_, options);
  return RowLinear(tp_, {attended.flatten(1)}, output_);
}

at::Tensor SelfAttention::WithNormedHeads(const at::Tensor& heads, at::IntArrayRef counts) const {
  if (spec_.attention.qk_norm == QkNorm::kNone) return heads;
  std::vector<at::Tensor> qkv = heads.split_with_sizes(counts, 1);
  if (spec_.attention.qk_norm == QkNorm::kEachHead) {
    qkv[0] = query_norm_.Apply(qkv[0].flatten(0, 1)).view(qkv[0].sizes());
    qkv[1] = key_norm_.Apply(qkv[1].flatten(0, 1)).view(qkv[1].sizes());
  } else {
    // A key head that several tp ranks compute counts on the one that has its first query head.
    const Range keys = heads_.keys();
    const Range counted = {DivideRoundingUp(heads_.queries.begin, heads_.queries_per_key),
                           keys.end};
    qkv[0] = query_norm_.ApplyAcrossHeads(qkv[0], heads_.queries, heads_.queries, tp_.group);
    qkv[1] = key_norm_.ApplyAcrossHeads(qkv[1], keys, counted, tp_.group);
  }
  return at::cat(qkv, 1);
}

}  // namespace keel
