// Matmul and the interface of its kernels.
#pragma once

#include <string_view>
#include <vector>

#include "framework/compute/kernels/kernel.h"

namespace keel {

class MatmulKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "product";

  // Computes out = a @ b, or with `adds`, out += a @ b. The matrices are not empty, and may have
  // any strides. `a` and `b` have the same type, and `out` has that type or its WideType.
  virtual void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                        bool adds) const;

  // Computes out = a @ b + bias. All four have the same type, and `bias` is [columns].
  virtual void MultiplyAndAddBias(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                                  const at::Tensor& bias) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

// Matmul for few tokens and a large weight, as in a decoding step. That is limited by reading the
// weight, so it pays to treat it apart.
class ThinMatmulKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "thin_product";
  static constexpr int64_t kMostRows = 64;

  // Computes out = a @ b, where `a` has at most kMostRows rows. The plain kernel leaves this to the
  // selected MatmulKernel.
  virtual void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b) const;

  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

// Calls Multiply on the selected kernel. Here the matrices may be empty.
void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b, bool adds = false);

// Returns a @ b, in the type of the inputs.
at::Tensor Matmul(const at::Tensor& a, const at::Tensor& b);

}  // namespace keel
