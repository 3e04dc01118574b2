// Adds up the outputs of each token's experts, as a multithreaded SIMD kernel for the CPU.

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/kernels/combine.h"
#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/simd/layer_loops.h"

namespace keel {
namespace {

class VectorCombine : public ForFloats<CombineKernel> {
 public:
  at::Tensor Forward(const at::Tensor& rows, const at::Tensor& places,
                     const at::Tensor& weights) const override {
    const int64_t choices = places.size(1), width = rows.size(1);
    at::Tensor y = rows.new_empty({places.size(0), width});
    const LayerLoops& loops = LayerLoops::Best();
    const FloatRows in(rows), factors(weights), out(y);
    const auto* place = places.const_data_ptr<int64_t>();
    OnThreadsByRow(y.size(0), choices * width, [&](Range tokens) {
      for (int64_t t = tokens.begin; t < tokens.end; ++t) {
        std::fill_n(out[t], width, 0.0F);
        for (int64_t j = 0; j < choices; ++j)
          loops.AddScaled(in[place[t * choices + j]], factors[t][j], width, out[t]);
      }
    });
    return y;
  }

  std::vector<at::Tensor> Backward(const at::Tensor& grad, const at::Tensor& rows,
                                   const at::Tensor& places,
                                   const at::Tensor& weights) const override {
    const int64_t choices = places.size(1), width = rows.size(1);
    std::vector results = {at::empty_like(rows), at::empty_like(weights)};
    const LayerLoops& loops = LayerLoops::Best();
    const FloatRows grads(grad), in(rows), factors(weights), row_grads(results[0]),
        factor_grads(results[1]);
    const auto* place = places.const_data_ptr<int64_t>();
    OnThreadsByRow(grad.size(0), choices * width, [&](Range tokens) {
      for (int64_t t = tokens.begin; t < tokens.end; ++t) {
        for (int64_t j = 0; j < choices; ++j) {
          const int64_t row = place[t * choices + j];
          std::fill_n(row_grads[row], width, 0.0F);
          loops.AddScaled(grads[t], factors[t][j], width, row_grads[row]);
          factor_grads[t][j] = loops.Dot(grads[t], in[row], width);
        }
      }
    });
    return results;
  }
};
KEEL_REGISTER_KERNEL(CombineKernel, "vector", VectorCombine, c10::kCPU, 2);

}  // namespace
}  // namespace keel
