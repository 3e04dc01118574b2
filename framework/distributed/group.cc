#include "framework/distributed/group.h"

#include <ATen/ops/zeros.h>

#include "framework/base/status.h"

namespace keel {
namespace {

Work CopyAlone(const at::Tensor& output, const at::Tensor& input) {
  output.copy_(input.view(output.sizes()));
  return {};
}

}  // namespace

Work Group::AllReduce(const at::Tensor& tensor, Reduce op) const {
  KEEL_CHECK(tensor.is_contiguous());
  if (size_ == 1 || tensor.numel() == 0) return {};
  return communicator_->AllReduce(tensor, op);
}

Work Group::AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                     const at::Tensor& input, const std::vector<int64_t>& input_sizes) const {
  KEEL_CHECK(output.is_contiguous() && input.is_contiguous());
  if (size_ == 1) return CopyAlone(output, input);
  return communicator_->AllToAll(output, output_sizes, input, input_sizes);
}

void Group::Barrier() const { AllReduce(at::zeros({1})).Wait(); }

}  // namespace keel
