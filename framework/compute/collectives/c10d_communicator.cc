#include "framework/compute/collectives/c10d_communicator.h"

#include <absl/strings/str_cat.h>

namespace keel {

void C10dCommunicator::Fail(std::string_view operation, const std::exception& error) {
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  throw CommunicationError(absl::StrCat(
      operation,
      " failed: ", torch_error != nullptr ? torch_error->what_without_backtrace() : error.what()));
}

Work C10dCommunicator::Run(std::string_view operation, std::vector<at::Tensor> tensors,
                           const std::function<Works()>& start) {
  try {
    return Work([operation, tensors = std::move(tensors), works = start()] {
      try {
        for (const auto& work : works) work->wait();
      } catch (const std::exception& error) {
        Fail(operation, error);
      }
    });
  } catch (const std::exception& error) {
    Fail(operation, error);
  }
}

// c10d takes its arguments by non-const reference, so these functions pass it local copies.

Work C10dCommunicator::AllReduce(const at::Tensor& tensor, Reduce op) {
  std::vector<at::Tensor> tensors = {tensor};
  c10d::AllreduceOptions options;
  options.reduceOp = op == Reduce::kSum ? c10d::ReduceOp::SUM : c10d::ReduceOp::MAX;
  return Run("all-reduce", tensors, [&] { return Works{group_->allreduce(tensors, options)}; });
}

Work C10dCommunicator::AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                                const at::Tensor& input, const std::vector<int64_t>& input_sizes) {
  std::vector<at::Tensor> both = {output, input};
  std::vector<int64_t> to_sizes = output_sizes;
  std::vector<int64_t> from_sizes = input_sizes;
  return Run("all-to-all", both,
             [&] { return Works{group_->alltoall_base(both[0], both[1], to_sizes, from_sizes)}; });
}

Work C10dCommunicator::AllGather(const at::Tensor& output, const at::Tensor& input) {
  std::vector<at::Tensor> both = {output.flatten(), input.flatten()};
  return Run("all-gather", both, [&] { return Works{group_->_allgather_base(both[0], both[1])}; });
}

Work C10dCommunicator::ReduceScatter(const at::Tensor& output, const at::Tensor& input) {
  std::vector<at::Tensor> both = {output.flatten(), input.flatten()};
  return Run("reduce-scatter", both,
             [&] { return Works{group_->_reduce_scatter_base(both[0], both[1])}; });
}

C10dCommunicator::Works C10dCommunicator::Post(const std::vector<Message>& sends,
                                               const std::vector<Message>& receives) const {
  Works works;
  for (const auto& [peer, tensor] : receives) {
    std::vector<at::Tensor> tensors = {tensor};
    works.push_back(group_->recv(tensors, peer, /*tag=*/0));
  }
  for (const auto& [peer, tensor] : sends) {
    std::vector<at::Tensor> tensors = {tensor};
    works.push_back(group_->send(tensors, peer, /*tag=*/0));
  }
  return works;
}

std::vector<at::Tensor> C10dCommunicator::TensorsOf(const std::vector<Message>& sends,
                                                    const std::vector<Message>& receives) {
  std::vector<at::Tensor> tensors;
  for (const std::vector<Message>* messages : {&sends, &receives})
    std::ranges::transform(*messages, std::back_inserter(tensors), &Message::tensor);
  return tensors;
}

}  // namespace keel
