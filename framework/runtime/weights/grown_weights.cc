#include "framework/runtime/weights/grown_weights.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <ATen/ATen.h>

#include "framework/compute/kernels/shards.h"
#include "framework/core/base/status.h"

namespace keel {
namespace {

// Sums in float64 a few rows at a time, since the table can be a large part of the model.
at::Tensor MeanRow(const at::Tensor& table) {
  at::Tensor sum = at::zeros(table.sizes().slice(1), at::kDouble);
  for (const at::Tensor& rows : table.split(1024)) sum += rows.to(at::kDouble).sum(0);
  return (sum / table.size(0)).to(table.scalar_type());
}

}  // namespace

WeightSource WithNewRows(WeightSource weights, const Architecture& original) {
  const auto model = std::make_shared<const Model>(original.Build({}));
  return [weights = std::move(weights), model](const Parameter& parameter) {
    const auto old = std::ranges::find(model->parameters(), parameter.name, &Parameter::name);
    KEEL_CHECK(old != model->parameters().end());
    if (old->shape == parameter.shape) return weights(parameter);
    const at::Tensor table = weights(*old);
    std::vector<int64_t> added = parameter.shape;
    added[0] -= table.size(0);
    return ShardOf(parameter, at::cat({table, MeanRow(table).expand(added)}));
  };
}

}  // namespace keel
