#include "tests/support/traffic.h"

#include <atomic>

#include "framework/compute/collectives/backend.h"
#include "framework/core/registry/registry.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

std::atomic<int64_t> connections = 0;
std::atomic<int64_t> calls = 0;
std::atomic<double> bytes = 0;

class Counter : public Communicator {
 public:
  Counter(std::shared_ptr<Communicator> inner, int rank, int size)
      : inner_(std::move(inner)), rank_(rank), size_(size) {}

  Work AllReduce(const at::Tensor& tensor, Reduce op) override {
    Count(tensor, 2.0 * (size_ - 1) / size_);
    return inner_->AllReduce(tensor, op);
  }
  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) override {
    Count(input.slice(0, input_sizes[rank_]), 1);
    return inner_->AllToAll(output, output_sizes, input, input_sizes);
  }
  Work AllGather(const at::Tensor& output, const at::Tensor& input) override {
    Count(input, size_ - 1);
    return inner_->AllGather(output, input);
  }
  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) override {
    Count(output, size_ - 1);
    return inner_->ReduceScatter(output, input);
  }
  Work SendReceive(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    for (const Message& message : sends) Count(message.tensor, 1);
    return inner_->SendReceive(sends, receives);
  }

 private:
  void Count(const at::Tensor& tensor, double times) const {
    bytes += times * static_cast<double>(tensor.nbytes());
    ++calls;
  }

  std::shared_ptr<Communicator> inner_;
  int rank_;
  int size_;
};

class Counting : public Backend {
 public:
  explicit Counting(Options& options) : gloo_(Must(Registry<Backend>::Make("gloo", options))) {}

  std::shared_ptr<Communicator> Connect(const Rendezvous& rendezvous, const std::string& group_name,
                                        int rank, int size) const override {
    ++connections;
    return std::make_shared<Counter>(gloo_->Connect(rendezvous, group_name, rank, size), rank,
                                     size);
  }

 private:
  std::unique_ptr<Backend> gloo_;
};
KEEL_REGISTER(Backend, "test_counting", Counting, "");

}  // namespace

Traffic TakeTraffic() { return {connections.exchange(0), calls.exchange(0), bytes.exchange(0)}; }

}  // namespace keel
