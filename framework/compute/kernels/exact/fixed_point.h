// Sums that do not depend on their order, for exact mode. They are int64 tensors, in units of
// kFixedPointUnit.
#pragma once

#include "framework/compute/kernels/kernel.h"
#include "framework/compute/simd/fixed_point_loops.h"

namespace keel {

// Returns `size` sums that are 0. Their storage also holds a flag, which all views of them share.
at::Tensor ZeroFixedPointSums(int64_t size, c10::Device device);

// Returns that flag, as a view. It becomes 1 once a piece was not finite or not below
// kFixedPointLimit. The sums then mean nothing.
inline at::Tensor OutOfRangeFlagOf(const at::Tensor& sums) { return sums.as_strided({}, {}, 0); }

inline bool IsFixedPoint(const at::Tensor& sums) { return sums.scalar_type() == at::kLong; }

// The tensors are flat and not empty. A fast kernel must give the same bits as the plain one.
class FixedPointKernel : public Kernel {
 public:
  static constexpr std::string_view kName = "fixed_point";

  // Adds each of `pieces` to its own sum.
  virtual void Add(const at::Tensor& sums, const at::Tensor& pieces) const;

  // Converts the sums into `values`, and returns their largest magnitude as a float64 scalar.
  virtual at::Tensor Read(const at::Tensor& sums, const at::Tensor& values) const;

  // Returns the sum of (x * scale)^2 as two int64s, in units of kSquaresUnit and of its square.
  // `scale` is a float64 scalar that brings every element down to about 1 or less.
  virtual at::Tensor SumSquares(const at::Tensor& x, const at::Tensor& scale) const;

  bool takes_only_wide_types() const final { return true; }
  std::vector<at::Tensor> SelfTest(const KernelUse& use) const final;
};

}  // namespace keel
