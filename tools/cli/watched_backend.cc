#include "tools/cli/watched_backend.h"

#include <utility>

namespace keel {
namespace {

class WatchedCommunicator : public Communicator {
 public:
  WatchedCommunicator(std::shared_ptr<Communicator> inner, WaitRunner runner)
      : inner_(std::move(inner)), runner_(std::move(runner)) {}

  Work AllReduce(const at::Tensor& tensor, Reduce op) override {
    return Watch([&] { return inner_->AllReduce(tensor, op); });
  }
  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) override {
    return Watch([&] { return inner_->AllToAll(output, output_sizes, input, input_sizes); });
  }
  Work AllGather(const at::Tensor& output, const at::Tensor& input) override {
    return Watch([&] { return inner_->AllGather(output, input); });
  }
  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) override {
    return Watch([&] { return inner_->ReduceScatter(output, input); });
  }
  Work SendReceive(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    return Watch([&] { return inner_->SendReceive(sends, receives); });
  }

 private:
  // Starting a collective may also wait, as when a back end connects on its first call.
  Work Watch(const std::function<Work()>& start) const {
    Work work;
    runner_([&] { work = start(); });
    return Work(
        [runner = runner_, work = std::move(work)]() mutable { runner([&] { work.Wait(); }); });
  }

  std::shared_ptr<Communicator> inner_;
  WaitRunner runner_;
};

class WatchedBackend : public Backend {
 public:
  WatchedBackend(std::shared_ptr<const Backend> inner, WaitRunner runner)
      : inner_(std::move(inner)), runner_(std::move(runner)) {}

  std::shared_ptr<Communicator> Connect(const Rendezvous& rendezvous, const std::string& group_name,
                                        int rank, int size) const override {
    std::shared_ptr<Communicator> connected;
    runner_([&] { connected = inner_->Connect(rendezvous, group_name, rank, size); });
    return std::make_shared<WatchedCommunicator>(std::move(connected), runner_);
  }

 private:
  std::shared_ptr<const Backend> inner_;
  WaitRunner runner_;
};

}  // namespace

std::shared_ptr<const Backend> WithWaitsThrough(std::shared_ptr<const Backend> backend,
                                                WaitRunner runner) {
  return std::make_shared<WatchedBackend>(std::move(backend), std::move(runner));
}

}  // namespace keel
