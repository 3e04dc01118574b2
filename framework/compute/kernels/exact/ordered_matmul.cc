#include "framework/compute/kernels/exact/ordered_matmul.h"

#include <algorithm>

#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/kernels/matmul.h"

namespace keel {
namespace {

using MatmulStart = OrderedMatmulLoops::Start;

OrderedMatmulLoops::Matrix MatrixOf(const at::Tensor& x) {
  return {x.const_data_ptr<float>(), x.stride(0), x.stride(1)};
}

// Each thread takes a run of strips, panel by panel, so that few panels are packed twice.
void MultiplyIntoDenseRows(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                           MatmulStart start) {
  constexpr int64_t kStrip = 24;
  const OrderedMatmulLoops& loops = OrderedMatmulLoops::Best();
  const OrderedMatmulLoops::Product product = {MatrixOf(a),   MatrixOf(b), out.data_ptr<float>(),
                                               out.stride(0), a.size(1),   start};
  const int64_t width = loops.panel_width();
  const int64_t strips = DivideRoundingUp(out.size(0), kStrip);
  OnThreadsByRow(strips * DivideRoundingUp(out.size(1), width), kStrip * a.size(1), [&](Range own) {
    for (int64_t panel = own.begin / strips; panel * strips < own.end; ++panel) {
      const auto row = [&](int64_t strip) {
        return std::clamp<int64_t>((strip - panel * strips) * kStrip, 0, out.size(0));
      };
      loops.Multiply(product, {row(own.begin), row(own.end)},
                     {panel * width, std::min((panel + 1) * width, out.size(1))});
    }
  });
}

class OrderedMatmul : public ForFloats<MatmulKernel> {
 public:
  void Multiply(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                bool adds) const override {
    MultiplyInOrder(out, a, b, adds ? MatmulStart::kAdd : MatmulStart::kOverwrite);
  }
};
KEEL_REGISTER_KERNEL(MatmulKernel, kExactKernel, OrderedMatmul, c10::kCPU, -2);

}  // namespace

void MultiplyInOrder(const at::Tensor& out, const at::Tensor& a, const at::Tensor& b,
                     MatmulStart start) {
  if (a.numel() == 0 || b.numel() == 0) {
    if (start == MatmulStart::kOverwrite) out.zero_();
    return;
  }
  // The transposed product has the same bits. For few tokens it is faster, because it packs the
  // tokens and reads the weight in place.
  const bool is_thin =
      a.size(0) <= ThinMatmulKernel::kMostRows && b.stride(0) == 1 && b.size(1) > a.size(0);
  if (!is_thin && out.stride(1) == 1) return MultiplyIntoDenseRows(out, a, b, start);
  const at::Tensor transposed = out.new_empty({out.size(1), out.size(0)});
  if (start != MatmulStart::kOverwrite) transposed.copy_(out.t());
  MultiplyIntoDenseRows(transposed, b.t(), a.t(), start);
  out.copy_(transposed.t());
}

}  // namespace keel
