// Collectives between the ranks of one machine, through shared memory.
//
// Each collective is built from point-to-point transfers. A rank reduces its own slice in a fixed
// order, so the result does not depend on timing.

#include <ATen/ATen.h>

#include "framework/compute/collectives/backend.h"
#include "framework/core/registry/registry.h"
#include "parallel/gloo/through_host.h"
#include "parallel/shared_memory/transport.h"

namespace keel {
namespace {

class SharedMemoryCommunicator : public Communicator {
 public:
  SharedMemoryCommunicator(std::shared_ptr<Transport> transport, int rank, int size)
      : transport_(std::move(transport)), rank_(rank), size_(size) {}

  Work AllReduce(const at::Tensor& tensor, Reduce op) override {
    const Parts parts = Split(tensor);
    Transfers transfers = Scatter(parts, parts[rank_], op);
    Gather(parts, transfers);
    return Start(Channel::kCollectives, std::move(transfers));
  }

  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) override {
    const Parts arriving = Flat(output).split_with_sizes(output_sizes);
    const Parts leaving = Flat(input).split_with_sizes(input_sizes);
    arriving[rank_].copy_(leaving[rank_]);
    Transfers transfers;
    ForEachPeer([&](int peer) {
      Add(transfers, {Direction::kOut, peer, leaving[peer]});
      Add(transfers, {Direction::kIn, peer, arriving[peer]});
    });
    return Start(Channel::kCollectives, std::move(transfers));
  }

  Work AllGather(const at::Tensor& output, const at::Tensor& input) override {
    const Parts parts = Split(output);
    parts[rank_].copy_(Flat(input));
    Transfers transfers;
    Gather(parts, transfers);
    return Start(Channel::kCollectives, std::move(transfers));
  }

  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) override {
    const Parts parts = Split(input);
    Flat(output).copy_(parts[rank_]);
    return Start(Channel::kCollectives, Scatter(parts, output, Reduce::kSum));
  }

  Work SendReceive(const std::vector<Message>& sends,
                   const std::vector<Message>& receives) override {
    Transfers transfers;
    for (const auto& [peer, tensor] : sends) Add(transfers, {Direction::kOut, peer, tensor});
    for (const auto& [peer, tensor] : receives) Add(transfers, {Direction::kIn, peer, tensor});
    return Start(Channel::kMessages, std::move(transfers));
  }

 private:
  using Parts = std::vector<at::Tensor>;  // One for each rank.
  using Direction = Transfer::Direction;

  // Collectives are not tracked by autograd.
  static at::Tensor Flat(const at::Tensor& x) { return x.detach().flatten(); }
  Parts Split(const at::Tensor& x) const { return Flat(x).tensor_split(size_); }

  static std::shared_ptr<Transfer> Add(Transfers& transfers, Transfer transfer) {
    return transfers.emplace_back(std::make_shared<Transfer>(std::move(transfer)));
  }

  // Starts with the next rank, so that the ranks do not all send to the same peer at once.
  void ForEachPeer(const std::function<void(int)>& visit) const {
    for (int step = 1; step < size_; ++step) visit((rank_ + step) % size_);
  }

  // Returns the transfers of a reduce-scatter. They send each peer its part, and reduce the peers'
  // data into `mine` one after another. `mine` is complete once the last transfer is done.
  Transfers Scatter(const Parts& parts, const at::Tensor& mine, Reduce op) const {
    Transfers transfers;
    std::shared_ptr<Transfer> earlier;
    ForEachPeer([&](int peer) {
      Add(transfers, {Direction::kOut, peer, parts[peer]});
      earlier = Add(transfers, {Direction::kIn, peer, mine, op, earlier});
    });
    return transfers;
  }

  // Appends the transfers of an all-gather. This rank's part is sent only after the last transfer
  // that is already in `transfers` is done.
  void Gather(const Parts& parts, Transfers& transfers) const {
    const std::shared_ptr<Transfer> last = transfers.empty() ? nullptr : transfers.back();
    ForEachPeer([&](int peer) {
      Add(transfers, {Direction::kOut, peer, parts[rank_], std::nullopt, last});
      Add(transfers, {Direction::kIn, peer, parts[peer]});
    });
  }

  Work Start(Channel channel, Transfers transfers) const {
    transport_->Post(channel, transfers);
    return Work(
        [transport = transport_, transfers = std::move(transfers)] { transport->Wait(transfers); });
  }

  std::shared_ptr<Transport> transport_;
  int rank_;
  int size_;
};

class SharedMemory : public Backend {
 public:
  std::shared_ptr<Communicator> Connect(const Rendezvous& rendezvous, const std::string& group_name,
                                        int rank, int size) const override {
    if (rendezvous.folder.empty())
      throw std::runtime_error("shared memory joins only ranks that Keel has started itself");
    const auto communicator = std::make_shared<SharedMemoryCommunicator>(
        std::make_shared<Transport>(rendezvous, group_name, rank, size), rank, size);
    Group(rank, size, communicator).Barrier();
    return ThroughHost(communicator);
  }
};
KEEL_REGISTER(Backend, "shared_memory", SharedMemory,
              "Shared memory, for ranks on one machine; GPU tensors are copied through the CPU");

}  // namespace
}  // namespace keel
