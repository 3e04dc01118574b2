// The matrix product.
#pragma once

#include <string_view>
#include <vector>

#include "framework/compute/kernels/kernel.h"

namespace keel {

class MatmulKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "product";

  // out = a b, or with `adds`, out += a b. None is empty, and each may be any view. `a` and `b` are
  // of one type, and `out` of that or its WideType.
  virtual void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                        bool adds) const;

  // out = a b + bias, all of one type. `bias` is [columns].
  virtual void MultiplyAndAddBias(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                                  const at::Tensor& bias) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

// The same through the chosen kernel, for matrices that may be empty.
void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b, bool adds = false);

// a b, in their type.
at::Tensor Matmul(const at::Tensor& a, const at::Tensor& b);

}  // namespace keel
