// Collectives between the ranks of one machine, through shared memory.
//
// Each is made of direct transfers. A rank sums its own part of a reduction, in a fixed order, so
// the result does not depend on who is fastest.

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

  // Autograd has no part in a collective.
  static at::Tensor Flat(const at::Tensor& x) { return x.detach().flatten(); }
  Parts Split(const at::Tensor& x) const { return Flat(x).tensor_split(size_); }

  static std::shared_ptr<Transfer> Add(Transfers& transfers, Transfer transfer) {
    return transfers.emplace_back(std::make_shared<Transfer>(std::move(transfer)));
  }

  // Starting with the next, so that not all address the same one at once.
  void ForEachPeer(const std::function<void(int)>& visit) const {
    for (int step = 1; step < size_; ++step) visit((rank_ + step) % size_);
  }

  // Each rank is sent its part, and combines the others' into `mine`. The last transfer ends that.
  Transfers Scatter(const Parts& parts, const at::Tensor& mine, Reduce op) const {
    Transfers transfers;
    std::shared_ptr<Transfer> earlier;
    ForEachPeer([&](int peer) {
      Add(transfers, {Direction::kOut, peer, parts[peer]});
      earlier = Add(transfers, {Direction::kIn, peer, mine, op, earlier});
    });
    return transfers;
  }

  // This rank's part leaves once the last of `transfers` so far is done.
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
              "For local ranks; a GPU's tensors go through the host");

}  // namespace
}  // namespace keel
