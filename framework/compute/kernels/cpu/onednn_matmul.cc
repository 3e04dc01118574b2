// Matmul through oneDNN. libtorch uses MKL, which is slower on AMD's processors.

#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.h>

#include <stdexcept>

#include <ATen/ATen.h>

#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/matmul.h"

namespace keel {
namespace {

bool IsAmd() {
#ifdef __x86_64__
  __builtin_cpu_init();  // This runs before main.
  return __builtin_cpu_is("amd");
#else
  return false;
#endif
}

// oneDNN is loaded with dlopen because libtorch contains its own copy, which it does not export. If
// the two were linked together, they would share the symbols of some templates, and this one would
// fall back to code that is seven times slower.
decltype(&dnnl_sgemm) Sgemm() {
  static void* const library = dlopen(KEEL_ONEDNN_LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  static void* const function = library != nullptr ? dlsym(library, "dnnl_sgemm") : nullptr;
  return reinterpret_cast<decltype(&dnnl_sgemm)>(function);
}

constexpr const char* kDoesNotLoad = KEEL_ONEDNN_LIBRARY " does not load";

// A matrix in a layout that BLAS accepts: either its rows or its columns are contiguous.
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

class OneDnnMatmul : public ForFloats<MatmulKernel> {
 public:
  // On AMD, where this kernel is the default, a missing library is left to fail the self-test, so
  // that the user is told about it.
  std::string WhyUnsupported(const KernelUse& use) const override {
    if (!IsAmd() && use.type == at::kFloat && Sgemm() == nullptr) return kDoesNotLoad;
    return ForFloats::WhyUnsupported(use);
  }

  void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                bool adds) const override {
    if (Sgemm() == nullptr) throw std::runtime_error(kDoesNotLoad);
    // The stride of a dimension of size 1 is arbitrary, so such matrices go to the reference.
    const bool is_thin = std::min({a.size(0), a.size(1), b.size(1)}) == 1;
    if (!is_thin && Operand::HasDenseRows(out)) return MultiplyIntoRows(out, a, b, adds);
    if (!is_thin && Operand::HasDenseRows(out.t()))
      return MultiplyIntoRows(out.t(), b.t(), a.t(), adds);
    MatmulKernel::Multiply(out, a, b, adds);
  }

 private:
  static void MultiplyIntoRows(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                               bool adds) {
    const Operand left(a);
    const Operand right(b);
    const dnnl_status_t status = Sgemm()(left.form(), right.form(), a.size(0), b.size(1), a.size(1),
                                         1, left.tensor.const_data_ptr<float>(), left.stride(),
                                         right.tensor.const_data_ptr<float>(), right.stride(),
                                         adds ? 1 : 0, out.data_ptr<float>(), out.stride(0));
    if (status == dnnl_out_of_memory) throw std::bad_alloc();
    KEEL_CHECK(status == dnnl_success);
  }
};

KEEL_REGISTER_KERNEL(MatmulKernel, "onednn", OneDnnMatmul, c10::kCPU, IsAmd() ? 1 : -1);

}  // namespace
}  // namespace keel
