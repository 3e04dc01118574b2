// What the CPU's float32 kernels share.
#pragma once

#include <string>

#include "framework/compute/kernels/kernel.h"

namespace keel {

template <typename Kind>
class ForFloats : public Kind {
 public:
  std::string WhyUnsupported(const KernelUse& use) const override {
    return use.type == at::kFloat ? "" : "it is only for float32";
  }
};

// The rows of a float32 tensor, by its first dimension.
class FloatRows {
 public:
  explicit FloatRows(const at::Tensor& x) : data_(x.data_ptr<float>()), stride_(x.stride(0)) {}

  float* operator[](int64_t row) const { return data_ + row * stride_; }

 private:
  float* data_;
  int64_t stride_;
};

}  // namespace keel
