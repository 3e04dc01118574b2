// The multiply-adds of an optimizer.
#pragma once

#include <ATen/ATen.h>

namespace keel {

// ATen's fused operators make one pass, but may round a tensor's last elements unlike the others,
// and sharding moves the ends of tensors. So exact mode multiplies and adds separately.
struct MultiplyAdd {
  // Computes y += x * factor, and returns y.
  at::Tensor Add(const at::Tensor& y, const at::Tensor& x, double factor) const {
    return is_fused ? y.add_(x, factor) : y.add_(x * factor);
  }

  // Computes out = from + (to - from) * weight, and returns out, which may be `from`.
  at::Tensor Lerp(at::Tensor out, const at::Tensor& from, const at::Tensor& to,
                  double weight) const {
    if (is_fused) return at::lerp_out(out, from, to, weight);
    return at::sub_out(out, from, to).mul_(1 - weight).add_(to);
  }

  bool is_fused = true;
};

}  // namespace keel
