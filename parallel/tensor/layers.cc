#include "parallel/tensor/layers.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/layers.h"
#include "framework/core/base/status.h"

namespace keel {
namespace {

constexpr std::optional<int64_t> kWhole = std::nullopt;

Parameter& Add(const LayerBuilder& builder, std::string_view name, std::string_view kind,
               std::vector<int64_t> shape, Initializer initializer, std::optional<int64_t> dim) {
  const Group& group = builder.tp.group;
  ShardSpec shard;
  if (dim && builder.tp.splits())
    shard = {dim, Range{0, shape[*dim]}.Part(group.rank(), group.size())};
  return builder.model.AddParameter({.name = absl::StrCat(builder.prefix, name, ".", kind),
                                     .shape = std::move(shape),
                                     .initializer = initializer,
                                     .shard = shard});
}

Projection AddProjection(const LayerBuilder& builder, std::string_view name, int64_t inputs,
                         int64_t outputs, bool bias, std::optional<int64_t> dim) {
  Projection projection = {.transposed = builder.transposed};
  const Initializer initializer = {.deviation = builder.deviation};
  projection.weight =
      builder.transposed
          ? &Add(builder, name, "weight", {inputs, outputs}, initializer, dim ? 1 - *dim : kWhole)
          : &Add(builder, name, "weight", {outputs, inputs}, initializer, dim);
  projection.weight->is_linear = true;
  projection.weight->is_transposed = builder.transposed;
  if (bias) projection.bias = &Add(builder, name, "bias", {outputs}, {}, dim == 0 ? dim : kWhole);
  return projection;
}

}  // namespace

Parameter& LayerBuilder::Norm(std::string_view name, int64_t width) const {
  return Add(*this, name, "weight", {width}, {.mean = 1}, kWhole);
}

Parameter& LayerBuilder::NormBias(std::string_view name, int64_t width) const {
  return Add(*this, name, "bias", {width}, {}, kWhole);
}

Parameter& LayerBuilder::Table(std::string_view name, int64_t vocabulary, int64_t width) const {
  return Add(*this, name, "weight", {vocabulary, width}, {.deviation = deviation}, 0);
}

Projection LayerBuilder::Column(std::string_view name, int64_t inputs, int64_t outputs,
                                bool bias) const {
  return AddProjection(*this, name, inputs, outputs, bias, 0);
}

Projection LayerBuilder::Row(std::string_view name, int64_t inputs, int64_t outputs,
                             bool bias) const {
  return AddProjection(*this, name, inputs, outputs, bias, 1);
}

Heads LayerBuilder::LocalHeads(const ModelShape& shape) const {
  KEEL_CHECK(shape.query_heads % tp.group.size() == 0);
  const Heads all = {{0, shape.query_heads}, shape.query_heads / shape.key_heads};
  return all.Part(tp.group.rank(), tp.group.size());
}

Projection LayerBuilder::KeyColumn(std::string_view name, const ModelShape& shape,
                                   bool bias) const {
  const int64_t outputs = shape.key_heads * shape.head_dim;
  if (shape.key_heads % tp.group.size() == 0) return Column(name, shape.width, outputs, bias);
  Projection projection = AddProjection(*this, name, shape.width, outputs, bias, kWhole);
  const Range keys = LocalHeads(shape).keys();
  projection.outputs = Range{keys.begin * shape.head_dim, keys.end * shape.head_dim};
  return projection;
}

Projection LayerBuilder::FusedColumn(std::string_view name, int64_t inputs,
                                     const std::vector<int64_t>& sections, bool bias) const {
  const Projection fused = Column(name, inputs, c10::sum_integers(sections), bias);
  if (!tp.splits()) return fused;
  std::vector<Range> pieces;
  Range place;
  for (int64_t start = 0; const int64_t size : sections) {
    const Range part = Range{0, size}.Part(tp.group.rank(), tp.group.size());
    pieces.push_back({start + part.begin, start + part.end});
    place = {place.begin + part.begin, place.end + part.end};
    start += size;
  }
  for (Parameter* each : {fused.weight, fused.bias}) {
    if (each == nullptr) continue;
    each->shard.range = place;
    each->shard_pieces = pieces;
  }
  return fused;
}

std::vector<Projection> LayerBuilder::JoinedQkv(std::string_view name, const ModelShape& shape,
                                                bool bias) const {
  const int64_t size = shape.head_dim;
  const std::vector sections = {shape.query_heads * size, shape.key_heads * size,
                                shape.key_heads * size};
  const bool is_sharded = shape.key_heads % tp.group.size() == 0;
  const Projection fused = is_sharded ? FusedColumn(name, shape.width, sections, bias)
                                      : AddProjection(*this, name, shape.width,
                                                      c10::sum_integers(sections), bias, kWhole);
  const Heads local = LocalHeads(shape);
  std::vector<Projection> parts;
  int64_t start = 0;  // Of the next section, among the outputs that this rank holds.
  for (const Range heads : {local.queries, local.keys(), local.keys()}) {
    const int64_t first = start + (is_sharded ? 0 : heads.begin * size);
    start += is_sharded ? heads.size() * size : sections[parts.size()];
    parts.emplace_back(fused).outputs = Range{first, first + heads.size() * size};
  }
  return parts;
}

// Each rank looks up the ids in its shard and gives zeros for the others. The ranks' results are
// then summed.
at::Tensor SplitEmbedding(const TensorParallel& tp, const at::Tensor& ids, Parameter& table) {
  if (!tp.splits()) return Embedding(ids, table);
  const Range mine = table.shard.range;
  if (mine.empty()) {
    const auto nothing = [](const at::Tensor& /*grad*/) { return std::vector<at::Tensor>(); };
    return tp.SumAndSplit(
        WithBackward(table.value.new_zeros({ids.size(0), table.shape[1]}), {}, nothing));
  }
  const at::Tensor offset = ids - mine.begin;
  const at::Tensor row = offset.clamp(0, mine.size() - 1);
  return tp.SumAndSplit(Embedding(row, table) * (row == offset).unsqueeze(1));
}

at::Tensor ColumnLinear(const TensorParallel& tp, const Activation& rows, int64_t tokens,
                        const std::vector<Projection>& projections) {
  return tp.splits() ? tp.exchange->GatherAndProject(rows, tokens, projections, tp.group)
                     : Linear(rows, projections);
}

at::Tensor RowLinear(const TensorParallel& tp, const Activation& x, const Projection& projection) {
  const Projection unbiased = {.weight = projection.weight, .transposed = projection.transposed};
  at::Tensor y =
      tp.splits() ? tp.exchange->ProjectAndSum(x, unbiased, tp.group) : Linear(x, {unbiased});
  if (projection.bias == nullptr) return y;
  // The bias is added after the sum over the ranks, so that it counts only once.
  return AddBias(y, *projection.bias);
}

}  // namespace keel
