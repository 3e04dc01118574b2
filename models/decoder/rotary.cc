#include "models/decoder/rotary.h"

#include <ATen/ATen.h>

#include "framework/compute/device/upload.h"
#include "framework/compute/kernels/autograd.h"

namespace keel {
namespace {

Rotation RotationAt(const Rotary& rotary, const BlockInputs& inputs, at::ScalarType type) {
  std::vector<at::Tensor>& known = (*inputs.shared)[&rotary];
  if (known.empty()) {
    const at::Tensor& positions = inputs.positions;
    const auto uploaded = [&](const std::vector<double>& values) {
      return Upload(at::tensor(values, at::kDouble), positions.device());
    };
    at::Tensor frequencies = uploaded(rotary.frequencies);
    if (rotary.length_switch > 0 && positions.size(0) > 0) {
      frequencies = at::where(inputs.sequence_lengths.view({-1, 1, 1}) > rotary.length_switch,
                              uploaded(rotary.long_frequencies), frequencies);
    }
    const at::Tensor angles = positions.view({positions.size(0), 1, 1}) * frequencies;
    for (const at::Tensor& each : {angles.cos(), angles.sin()})
      known.push_back((rotary.amplitude == 1 ? each : each * rotary.amplitude).to(WideType(type)));
  }
  return {known[0], known[1]};
}

}  // namespace

at::Tensor Rotary::Apply(const at::Tensor& x, int64_t heads, const BlockInputs& inputs) const {
  const Rotation rotation = RotationAt(*this, inputs, x.scalar_type());
  if (rotated_dims() == x.size(2)) return RotateLeadingHeads(x, heads, rotation);
  const std::vector<at::Tensor> parts =
      x.split_with_sizes({rotated_dims(), x.size(2) - rotated_dims()}, 2);
  return at::cat({RotateLeadingHeads(parts[0], heads, rotation), parts[1]}, 2);
}

}  // namespace keel
