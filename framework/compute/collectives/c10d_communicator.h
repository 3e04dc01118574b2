// The base class for communicators that wrap one of PyTorch's c10d back ends.
#pragma once

#include <exception>
#include <functional>
#include <string_view>
#include <vector>

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "framework/compute/collectives/group.h"

namespace keel {

class C10dCommunicator : public Communicator {
 public:
  explicit C10dCommunicator(c10::intrusive_ptr<c10d::Backend> group) : group_(std::move(group)) {}

  Work AllReduce(const at::Tensor& tensor, Reduce op) override;
  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) override;
  Work AllGather(const at::Tensor& output, const at::Tensor& input) override;
  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) override;

  // Rethrows an error from c10d as a CommunicationError that names the operation.
  [[noreturn]] static void Fail(std::string_view operation, const std::exception& error);

 protected:
  using Works = std::vector<c10::intrusive_ptr<c10d::Work>>;

  // Calls `start` to launch an operation. The returned Work waits for the c10d work handles that
  // `start` returns, and keeps `tensors` alive. Errors are thrown as CommunicationError.
  static Work Run(std::string_view operation, std::vector<at::Tensor> tensors,
                  const std::function<Works()>& start);

  // Posts all receives and then all sends. Every message has tag 0.
  Works Post(const std::vector<Message>& sends, const std::vector<Message>& receives) const;
  static std::vector<at::Tensor> TensorsOf(const std::vector<Message>& sends,
                                           const std::vector<Message>& receives);

  c10::intrusive_ptr<c10d::Backend> group_;
};

}  // namespace keel
