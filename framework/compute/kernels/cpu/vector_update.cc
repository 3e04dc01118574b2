// SIMD kernels for the CPU that compute the gradient norm in one pass over the gradients, and
// clipping and AdamW together in a second pass.

#include <cmath>
#include <numeric>

#include <ATen/ATen.h>

#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/update.h"
#include "framework/compute/simd/long_loops.h"

namespace keel {
namespace {

constexpr int64_t kPiece = 4096;

// Splits `size` elements into pieces, and calls `body` in parallel with each piece's index and
// range.
template <typename Body>
void ForEachPiece(int64_t size, const Body& body) {
  OnThreadsByRow(DivideRoundingUp(size, kPiece), kPiece, [&](Range pieces) {
    for (int64_t i = pieces.begin; i < pieces.end; ++i)
      body(i, Range{i * kPiece, std::min((i + 1) * kPiece, size)});
  });
}

class VectorSquares : public ForFloats<SquaresKernel> {
 public:
  at::Tensor Sum(const std::vector<at::Tensor>& flats) const override {
    const LongLoops& loops = LongLoops::Best();
    double total = 0;
    for (const at::Tensor& flat : flats) {
      const FloatRows x(flat);
      std::vector<float> sums(DivideRoundingUp(flat.size(0), kPiece));
      ForEachPiece(flat.size(0), [&](int64_t i, Range piece) {
        sums[i] = loops.SumSquares(x[piece.begin], piece.size());
      });
      total = std::accumulate(sums.begin(), sums.end(), total);
    }
    return at::scalar_tensor(total, at::kDouble);
  }
};
KEEL_REGISTER_KERNEL(SquaresKernel, "vector", VectorSquares, c10::kCPU, 2);

class VectorAdam : public ForFloats<AdamKernel> {
 public:
  void Update(const Slices& slices, const Step& step) const override {
    if (step.guard.skip.item<bool>()) return;
    const auto count = step.count.item<double>();
    const LongLoops::Adam adam = {
        .grad_scale = step.guard.scale.defined() ? step.guard.scale.item<float>() : 1,
        .mean_share = static_cast<float>(1 - step.beta1),
        .square_share = static_cast<float>(1 - step.beta2),
        .kept = static_cast<float>(1 - step.rate * step.weight_decay),
        .step_size = static_cast<float>(step.rate / (1 - std::pow(step.beta1, count))),
        .root_scale = static_cast<float>(1 / std::sqrt(1 - std::pow(step.beta2, count))),
        .eps = static_cast<float>(step.eps)};
    const LongLoops& loops = LongLoops::Best();
    for (size_t i = 0; i < slices.values.size(); ++i) {
      const FloatRows grad(slices.grads[i]), value(slices.values[i]), mean(slices.means[i]),
          square(slices.squares[i]);
      ForEachPiece(slices.values[i].size(0), [&](int64_t /*number*/, Range piece) {
        const int64_t first = piece.begin;
        loops.UpdateAdam(adam, grad[first], piece.size(), value[first], mean[first], square[first]);
      });
    }
  }
};
KEEL_REGISTER_KERNEL(AdamKernel, "vector", VectorAdam, c10::kCPU, 2);

}  // namespace
}  // namespace keel
