#include "parallel/gloo/through_host.h"

#include <utility>
#include <vector>

#include <ATen/ATen.h>

namespace keel {
namespace {

// The CPU staging buffers for one call's outputs. A CPU tensor is used directly.
class Staging {
 public:
  at::Tensor Result(const at::Tensor& tensor, bool is_also_read = false) {
    if (tensor.is_cpu()) return tensor;
    const at::Tensor host = is_also_read ? tensor.cpu() : at::empty(tensor.sizes(), tensor.dtype());
    return results_.emplace_back(tensor, host).second;
  }

  Work Finish(Work work) {
    return Work([work = std::move(work), results = std::move(results_)]() mutable {
      work.Wait();
      for (const auto& [tensor, host] : results) tensor.copy_(host);
    });
  }

 private:
  std::vector<std::pair<at::Tensor, at::Tensor>> results_;
};

class Staged : public Communicator {
 public:
  explicit Staged(std::shared_ptr<Communicator> host) : host_(std::move(host)) {}

  Work AllReduce(const at::Tensor& tensor, Reduce op) override {
    Staging staging;
    return staging.Finish(host_->AllReduce(staging.Result(tensor, /*is_also_read=*/true), op));
  }
  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) override {
    Staging staging;
    return staging.Finish(
        host_->AllToAll(staging.Result(output), output_sizes, input.cpu(), input_sizes));
  }
  Work AllGather(const at::Tensor& output, const at::Tensor& input) override {
    Staging staging;
    return staging.Finish(host_->AllGather(staging.Result(output), input.cpu()));
  }
  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) override {
    Staging staging;
    return staging.Finish(host_->ReduceScatter(staging.Result(output), input.cpu()));
  }
  Work SendReceive(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    Staging staging;
    std::vector<Message> leaving = sends;
    std::vector<Message> arriving = receives;
    for (Message& message : leaving) message.tensor = message.tensor.cpu();
    for (Message& message : arriving) message.tensor = staging.Result(message.tensor);
    return staging.Finish(host_->SendReceive(leaving, arriving));
  }

 private:
  std::shared_ptr<Communicator> host_;
};

}  // namespace

std::shared_ptr<Communicator> ThroughHost(std::shared_ptr<Communicator> host) {
  return std::make_shared<Staged>(std::move(host));
}

}  // namespace keel
