#include "framework/compute/kernels/matmul.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"

namespace keel {

void MatmulKernel::Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                            bool adds) const {
  out.addmm_(a.to(out.scalar_type()), b.to(out.scalar_type()), /*beta=*/adds ? 1 : 0);
}

void MatmulKernel::MultiplyAndAddBias(const at::Tensor& out, const at::Tensor& a,
                                      const at::Tensor& b, const at::Tensor& bias) const {
  Multiply(out, a, b, /*adds=*/false);
  out.add_(bias);
}

// Each matrix is a view into a larger one. The eight variants cover every way to transpose the
// three matrices.
std::vector<at::Tensor> MatmulKernel::SelfTest(const KernelUse& use) const {
  std::vector<at::Tensor> results;
  for (int variant = 0; variant < 8; ++variant) {
    const auto part = [&](const at::Tensor& square, int bit, int64_t rows, int64_t columns) {
      return ((variant & bit) != 0 ? square.t() : square).narrow(0, 1, rows).narrow(1, 2, columns);
    };
    const int64_t rows = variant == 3 ? 1 : 37;
    const bool adds = variant % 3 != 0;
    const at::Tensor whole =
        use.Sample({72, 72}, 0).to(variant % 3 == 1 ? WideType(use.type) : use.type);
    Multiply(part(whole, 4, rows, 67), part(use.Sample({48, 48}, 1), 1, rows, 19),
             part(use.Sample({70, 70}, 2), 2, 19, 67), adds);
    results.push_back(whole);
  }
  for (const int64_t columns : {72, 67}) {
    const at::Tensor whole = use.Sample({37, 72}, 0);
    MultiplyAndAddBias(whole.narrow(1, 0, columns), use.Sample({37, 24}, 1),
                       use.Sample({columns, 24}, 2).t(), use.Sample({columns}, 3));
    results.push_back(whole);
  }
  return results;
}

void ThinMatmulKernel::Multiply(const at::Tensor& out, const at::Tensor& a,
                                const at::Tensor& b) const {
  KernelFor<MatmulKernel>(a).Multiply(out, a, b, /*adds=*/false);
}

// The sizes are no multiples of any vector's width, and `out` is a view into a wider matrix.
std::vector<at::Tensor> ThinMatmulKernel::SelfTest(const KernelUse& use) const {
  const at::Tensor weight = use.Sample({203, 90}, 0).narrow(1, 1, 83);
  std::vector<at::Tensor> results;
  for (const int64_t rows : {3, 19, 41, 61}) {
    const at::Tensor whole = use.Sample({rows, 210}, 1);
    Multiply(whole.narrow(1, 2, 203), use.Sample({rows, 83}, 2), weight.t());
    results.push_back(whole);
  }
  return results;
}

void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b, bool adds) {
  if (a.numel() == 0 || b.numel() == 0) {
    if (!adds) out.zero_();
  } else if (!adds && a.size(0) <= ThinMatmulKernel::kMostRows) {
    KernelFor<ThinMatmulKernel>(a).Multiply(out, a, b);
  } else {
    KernelFor<MatmulKernel>(a).Multiply(out, a, b, adds);
  }
}

at::Tensor Matmul(const at::Tensor& a, const at::Tensor& b) {
  at::Tensor out = a.new_empty({a.size(0), b.size(1)});
  Multiply(out, a, b);
  return out;
}

}  // namespace keel
