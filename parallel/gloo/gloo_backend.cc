// Collectives on CPU tensors, through c10d's Gloo. The only file that includes it.

#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "framework/distributed/backend.h"
#include "framework/distributed/store.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

[[noreturn]] void Fail(std::string_view operation, const std::exception& error) {
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  throw CommunicationError(absl::StrCat(
      operation,
      " failed: ", torch_error != nullptr ? torch_error->what_without_backtrace() : error.what()));
}

class GlooCommunicator : public Communicator {
 public:
  explicit GlooCommunicator(c10::intrusive_ptr<c10d::Backend> group) : group_(std::move(group)) {}

  Work AllReduce(const at::Tensor& tensor, Reduce op) override {
    std::vector<at::Tensor> tensors = {tensor};
    c10d::AllreduceOptions options;
    options.reduceOp = op == Reduce::kSum ? c10d::ReduceOp::SUM : c10d::ReduceOp::MAX;
    return Pending("all-reduce", {group_->allreduce(tensors, options)});
  }

  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) override {
    // c10d wants everything mutable.
    at::Tensor to = output;
    at::Tensor from = input;
    std::vector<int64_t> to_sizes = output_sizes;
    std::vector<int64_t> from_sizes = input_sizes;
    return Pending("all-to-all", {group_->alltoall_base(to, from, to_sizes, from_sizes)});
  }

  // Gloo's own all-gather and reduce-scatter are slow, so these two are made of direct messages.
  Work AllGather(const at::Tensor& output, const at::Tensor& input) override {
    const at::Tensor parts = output.view({group_->getSize(), -1});
    parts[group_->getRank()].copy_(input.flatten());
    std::vector<Message> sends;
    std::vector<Message> receives;
    for (const int peer : Peers()) {
      sends.push_back({peer, input});
      receives.push_back({peer, parts[peer]});
    }
    return SendReceive(sends, receives);
  }

  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) override {
    const at::Tensor parts = input.view({group_->getSize(), -1});
    std::vector<Message> sends;
    std::vector<Message> receives;
    for (const int peer : Peers()) {
      sends.push_back({peer, parts[peer]});
      receives.push_back({peer, output.new_empty({output.numel()})});
    }
    return Work([arrival = SendReceive(sends, receives), receives, sum = output.flatten(),
                 mine = parts[group_->getRank()]]() mutable {
      arrival.Wait();
      sum.copy_(mine);
      for (const Message& message : receives) sum.add_(message.tensor);
    });
  }

  Work SendReceive(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    std::vector<c10::intrusive_ptr<c10d::Work>> works;
    try {
      for (const auto& [peer, tensor] : receives) {
        std::vector<at::Tensor> tensors = {tensor};
        works.push_back(group_->recv(tensors, peer, /*tag=*/0));
      }
      for (const auto& [peer, tensor] : sends) {
        std::vector<at::Tensor> tensors = {tensor};
        works.push_back(group_->send(tensors, peer, /*tag=*/0));
      }
    } catch (const std::exception& error) {
      Fail("a message between ranks", error);
    }
    return Pending("a message between ranks", std::move(works));
  }

 private:
  // The other ranks, starting with the next, so that not all address the same one at once.
  std::vector<int> Peers() const {
    std::vector<int> peers(group_->getSize() - 1);
    int peer = group_->getRank();
    std::ranges::generate(peers, [&] { return ++peer % group_->getSize(); });
    return peers;
  }

  static Work Pending(std::string_view operation,
                      std::vector<c10::intrusive_ptr<c10d::Work>> works) {
    return Work([operation, works = std::move(works)] {
      try {
        for (const auto& work : works) work->wait();
      } catch (const std::exception& error) {
        Fail(operation, error);
      }
    });
  }

  c10::intrusive_ptr<c10d::Backend> group_;
};

class Gloo : public Backend {
 public:
  std::shared_ptr<Communicator> Connect(const Rendezvous& rendezvous, const std::string& group_name,
                                        int rank, int size) const override {
    try {
      const auto store = OpenStore(rendezvous, group_name);
      const auto options = c10d::ProcessGroupGloo::Options::create(rendezvous.timeout);
      options->devices = {c10d::ProcessGroupGloo::createDeviceForHostname(rendezvous.address)};
      return std::make_shared<GlooCommunicator>(
          c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, size, options));
    } catch (const std::exception& error) {
      Fail("connecting the ranks", error);
    }
  }
};
KEEL_REGISTER(Backend, "gloo", Gloo, "Gloo over TCP, for CPU tensors");

}  // namespace
}  // namespace keel
