#include "framework/training/architecture/weight_source.h"

#include <cmath>
#include <numbers>

#include <ATen/ATen.h>

#include "framework/compute/kernels/shards.h"
#include "framework/core/base/random.h"

namespace keel {
namespace {

// Box-Muller.
double Normal(const RandomStream& random, uint64_t index) {
  return std::sqrt(-2 * std::log(random.Uniform(2 * index))) *
         std::cos(2 * std::numbers::pi * random.Uniform(2 * index + 1));
}

}  // namespace

WeightSource RandomWeights(uint64_t seed) {
  return [seed](const Parameter& parameter) {
    const auto [mean, deviation] = parameter.initializer;
    at::Tensor part = at::full(parameter.local_shape(), mean, at::kFloat);
    if (deviation == 0) return part;

    // In the flattened parameter, this rank's shard is a series of contiguous runs, one for each
    // of its ranges and each index into the dimensions before `dim`.
    const at::IntArrayRef shape = parameter.shape;
    const int64_t dim = parameter.shard.dim.value_or(0);
    const std::vector<Range> ranges = PiecesOf(parameter);
    const int64_t runs = c10::multiply_integers(shape.slice(0, dim));
    const int64_t stride = c10::multiply_integers(shape.slice(dim + 1));
    const RandomStream random(seed, parameter.name);
    auto* out = part.data_ptr<float>();
    for (int64_t run = 0; run < runs; ++run) {
      for (const Range range : ranges) {
        const int64_t first = (run * shape[dim] + range.begin) * stride;
        for (int64_t index = first; index < first + range.size() * stride; ++index) {
          *out++ = static_cast<float>(mean + deviation * Normal(random, index));
        }
      }
    }
    return part;
  };
}

}  // namespace keel
