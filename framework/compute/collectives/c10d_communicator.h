// What the back ends that go through c10d have in common.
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

  // Throws c10d's error as a CommunicationError.
  [[noreturn]] static void Fail(std::string_view operation, const std::exception& error);

 protected:
  using Works = std::vector<c10::intrusive_ptr<c10d::Work>>;

  // Calls `start`, and keeps `tensors` alive until its works have been waited for.
  static Work Run(std::string_view operation, std::vector<at::Tensor> tensors,
                  const std::function<Works()>& start);

  // Receives first, with no tags.
  Works Post(const std::vector<Message>& sends, const std::vector<Message>& receives) const;
  static std::vector<at::Tensor> TensorsOf(const std::vector<Message>& sends,
                                           const std::vector<Message>& receives);

  c10::intrusive_ptr<c10d::Backend> group_;
};

}  // namespace keel
