#include "framework/compute/collectives/group.h"

#include <ATen/ops/zeros.h>

#include "framework/core/base/status.h"

namespace keel {
namespace {

Work CopyForOneRank(const at::Tensor& output, const at::Tensor& input) {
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
  if (size_ == 1) return CopyForOneRank(output, input);
  return communicator_->AllToAll(output, output_sizes, input, input_sizes);
}

Work Group::AllGather(const at::Tensor& output, const at::Tensor& input) const {
  KEEL_CHECK(output.is_contiguous() && input.is_contiguous());
  KEEL_CHECK(output.numel() == size_ * input.numel());
  if (size_ == 1) return CopyForOneRank(output, input);
  return input.numel() == 0 ? Work() : communicator_->AllGather(output, input);
}

Work Group::ReduceScatter(const at::Tensor& output, const at::Tensor& input) const {
  KEEL_CHECK(output.is_contiguous() && input.is_contiguous());
  KEEL_CHECK(input.numel() == size_ * output.numel());
  if (size_ == 1) return CopyForOneRank(output, input);
  return input.numel() == 0 ? Work() : communicator_->ReduceScatter(output, input);
}

Work Group::SendReceive(std::vector<Message> sends, std::vector<Message> receives) const {
  for (std::vector<Message>* messages : {&sends, &receives}) {
    std::erase_if(*messages, [](const Message& message) { return message.tensor.numel() == 0; });
    for (const auto& [peer, tensor] : *messages)
      KEEL_CHECK(peer != rank_ && tensor.is_contiguous());
  }
  return sends.empty() && receives.empty() ? Work() : communicator_->SendReceive(sends, receives);
}

void Group::Barrier() const { AllReduce(at::zeros({1})).Wait(); }

}  // namespace keel
