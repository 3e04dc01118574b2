// Collectives through c10d's Gloo back end. No other file includes its header.

#include <pthread.h>

#include <future>
#include <iostream>
#include <mutex>

#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "framework/compute/collectives/backend.h"
#include "framework/compute/collectives/c10d_communicator.h"
#include "framework/compute/collectives/store.h"
#include "framework/core/registry/registry.h"
#include "parallel/gloo/through_host.h"

namespace keel {
namespace {

class GlooCommunicator : public C10dCommunicator {
 public:
  using C10dCommunicator::C10dCommunicator;

  // Gloo's own all-gather and reduce-scatter are slow, so these use point-to-point messages.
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
    return Run("a message between ranks", TensorsOf(sends, receives),
               [&] { return Post(sends, receives); });
  }

 private:
  // Returns the other ranks, starting with the next one, so that the ranks do not all send to the
  // same peer at once.
  std::vector<int> Peers() const {
    std::vector<int> peers(group_->getSize() - 1);
    int peer = group_->getRank();
    std::ranges::generate(peers, [&] { return ++peer % group_->getSize(); });
    return peers;
  }
};

// Gloo's socket thread spins while another thread holds a connection's lock. When cores are scarce,
// it must therefore not preempt that thread on waking, and SCHED_BATCH ensures this. A thread
// inherits its creator's policy, so a temporary thread with that policy creates the device.
std::shared_ptr<::gloo::transport::Device> MakeDevice(const std::string& address) {
  return std::async(std::launch::async,
                    [&] {
                      const sched_param no_priority{};
                      pthread_setschedparam(pthread_self(), SCHED_BATCH, &no_priority);
                      return c10d::ProcessGroupGloo::createDeviceForHostname(address);
                    })
      .get();
}

// Silences std::cout while any instance exists. The Gloo in libtorch 2.10 announces each connection
// on standard output, where Keel prints its results.
class MutedOutput {
 public:
  MutedOutput() { Count(1); }
  MutedOutput(const MutedOutput&) = delete;
  MutedOutput& operator=(const MutedOutput&) = delete;
  ~MutedOutput() { Count(-1); }

 private:
  static void Count(int change) {
    static std::mutex mutex;
    static int muting = 0;
    const std::scoped_lock lock(mutex);
    muting += change;
    std::cout.clear(muting > 0 ? std::ios::failbit : std::ios::goodbit);
  }
};

class Gloo : public Backend {
 public:
  std::shared_ptr<Communicator> Connect(const Rendezvous& rendezvous, const std::string& group_name,
                                        int rank, int size) const override {
    try {
      const auto store = OpenStore(rendezvous, group_name);
      const auto options = c10d::ProcessGroupGloo::Options::create(rendezvous.timeout);
      options->devices = {MakeDevice(rendezvous.address)};
      const MutedOutput muted;
      return ThroughHost(std::make_shared<GlooCommunicator>(
          c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, size, options)));
    } catch (const std::exception& error) {
      C10dCommunicator::Fail("connecting the ranks", error);
    }
  }
};
KEEL_REGISTER(Backend, "gloo", Gloo, "Gloo over TCP; GPU tensors are copied through the CPU");

}  // namespace
}  // namespace keel
