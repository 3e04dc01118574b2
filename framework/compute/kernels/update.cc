#include "framework/compute/kernels/update.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

// The slices are views of one buffer, so that they start at unaligned addresses.
std::vector<at::Tensor> SampleSlices(const KernelUse& use, int seed) {
  KernelUse wide = use;
  wide.type = WideType(use.type);
  return wide.Sample({1 + 67 + 20'003}, seed).split_with_sizes({1, 67, 20'003});
}

}  // namespace

// A long float32 sum loses its small terms. So this sums short rows first, and adds up the rows'
// results in float64.
at::Tensor SquaresKernel::Sum(const std::vector<at::Tensor>& flats) const {
  constexpr int64_t kRow = 1024;
  at::Tensor total = at::zeros({}, flats.front().options().dtype(at::kDouble));
  for (const at::Tensor& flat : flats) {
    const int64_t rows = flat.size(0) / kRow;
    const at::Tensor body = flat.narrow(0, 0, rows * kRow).view({rows, kRow});
    total.add_(at::cat({at::linalg_vector_norm(body, 2, 1), flat.slice(0, rows * kRow)})
                   .to(at::kDouble)
                   .square()
                   .sum());
  }
  return total;
}

std::vector<at::Tensor> SquaresKernel::SelfTest(const KernelUse& use) const {
  const std::vector<at::Tensor> flats = SampleSlices(use, 0);
  return {Sum(flats), Sum({flats[0], flats[1]})};
}

// ATen's lerp may round a slice's last elements unlike the others, and ZeRO moves the slices' ends.
void AdamKernel::Update(const Slices& slices, const Step& step) const {
  const auto& [skip, scale] = step.guard;
  const at::Tensor count = step.count.to(at::kDouble);
  const at::Tensor step_size = step.rate / (1 - at::pow(step.beta1, count));
  const at::Tensor root = (1 - at::pow(step.beta2, count)).sqrt();
  for (size_t i = 0; i < slices.values.size(); ++i) {
    const at::Tensor grad = scale.defined() ? slices.grads[i] * scale : slices.grads[i];
    const at::Tensor mean = slices.means[i] + (grad - slices.means[i]) * (1 - step.beta1);
    const at::Tensor square =
        slices.squares[i] + (grad.square() - slices.squares[i]) * (1 - step.beta2);
    const at::Tensor value = slices.values[i] * (1 - step.rate * step.weight_decay) -
                             step_size * mean / (square.sqrt() / root + step.eps);
    for (const auto& [kept, updated] : {std::pair(slices.values[i], value),
                                        {slices.means[i], mean},
                                        {slices.squares[i], square}}) {
      kept.copy_(at::where(skip, kept, updated));
    }
  }
}

// The test takes a step that is clipped, one that is skipped, and one that is neither.
std::vector<at::Tensor> AdamKernel::SelfTest(const KernelUse& use) const {
  Slices slices = {.values = SampleSlices(use, 0),
                   .means = SampleSlices(use, 1),
                   .squares = SampleSlices(use, 2)};
  for (const at::Tensor& square : slices.squares) square.abs_().add_(0.1);
  const auto scalar = [&](double value, c10::ScalarType type) {
    return at::full({}, value, use.options().dtype(type));
  };
  for (const int round : {0, 1, 2}) {
    slices.grads = SampleSlices(use, 3 + round);
    if (round == 1) slices.grads[1].fill_(NAN);
    Update(slices, {0.3,
                    0.8,
                    0.9,
                    0.01,
                    0.2,
                    scalar(round == 2 ? 3 : 2, at::kFloat),
                    {scalar(round == 1 ? 1 : 0, at::kBool),
                     round == 2 ? at::Tensor() : scalar(0.4, at::kDouble)}});
  }
  return {at::cat(slices.values), at::cat(slices.means), at::cat(slices.squares)};
}

}  // namespace keel
