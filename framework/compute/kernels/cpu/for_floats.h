// Helpers for the CPU's float32 kernels.
#pragma once

#include <string>

#include "framework/compute/kernels/kernel.h"

namespace keel {

// The base class for a kernel of this kind that supports only float32.
template <typename Kind>
class ForFloats : public Kind {
 public:
  std::string WhyUnsupported(const KernelUse& use) const override {
    return use.type == at::kFloat ? "" : "it is only for float32";
  }
};

// Gives a pointer to each row of a float32 tensor, indexed along its first dimension.
class FloatRows {
 public:
  explicit FloatRows(const at::Tensor& x) : data_(x.data_ptr<float>()), stride_(x.stride(0)) {}

  float* operator[](int64_t row) const { return data_ + row * stride_; }

 private:
  float* data_;
  int64_t stride_;
};

}  // namespace keel
