// The matrix product through oneDNN. MKL, which libtorch uses, is slower on processors not Intel's.

#include <oneapi/dnnl/dnnl.h>

#include <ATen/ATen.h>

#include "framework/kernels/cpu/for_floats.h"
#include "framework/kernels/product.h"

namespace keel {
namespace {

// A matrix as BLAS takes it: rows or columns that are dense.
struct Operand {
  explicit Operand(const at::Tensor& x)
      : tensor(HasDenseRows(x) || HasDenseRows(x.t()) ? x : x.contiguous()) {}

  static bool HasDenseRows(const at::Tensor& x) {
    return x.stride(1) == 1 && x.stride(0) >= x.size(1);
  }
  char form() const { return HasDenseRows(tensor) ? 'N' : 'T'; }
  int64_t stride() const { return tensor.stride(form() == 'N' ? 0 : 1); }

  at::Tensor tensor;
};

class OneDnnProduct : public ForFloats<ProductKernel> {
 public:
  std::string Obstacle(const KernelUse& use) const override {
    return __builtin_cpu_is("intel") ? "MKL suits this processor" : ForFloats::Obstacle(use);
  }

  void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                bool adds) const override {
    // The strides of a single row or column mean nothing.
    const bool is_thin = std::min({a.size(0), a.size(1), b.size(1)}) == 1;
    if (!is_thin && Operand::HasDenseRows(out)) return MultiplyIntoRows(out, a, b, adds);
    if (!is_thin && Operand::HasDenseRows(out.t()))
      return MultiplyIntoRows(out.t(), b.t(), a.t(), adds);
    ProductKernel::Multiply(out, a, b, adds);
  }

 private:
  static void MultiplyIntoRows(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                               bool adds) {
    const Operand left(a);
    const Operand right(b);
    const dnnl_status_t status = dnnl_sgemm(
        left.form(), right.form(), a.size(0), b.size(1), a.size(1), 1,
        left.tensor.const_data_ptr<float>(), left.stride(), right.tensor.const_data_ptr<float>(),
        right.stride(), adds ? 1 : 0, out.data_ptr<float>(), out.stride(0));
    if (status == dnnl_out_of_memory) throw std::bad_alloc();
    KEEL_CHECK(status == dnnl_success);
  }
};
KEEL_OFFER_KERNEL(ProductKernel, "onednn", OneDnnProduct, c10::kCPU, 1);

}  // namespace
}  // namespace keel
