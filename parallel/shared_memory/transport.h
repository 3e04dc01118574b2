// Moves one rank's tensors through the pipes of its group.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "framework/compute/collectives/backend.h"
#include "parallel/shared_memory/segment.h"

namespace keel {

// A contiguous tensor that is being sent to, or received from, one rank.
struct Transfer {
  enum class Direction : uint8_t { kOut, kIn };

  Direction direction = Direction::kOut;
  int peer = 0;
  at::Tensor tensor;
  // If this is set, received data is reduced into `tensor`. Otherwise it overwrites `tensor`.
  std::optional<Reduce> combine;
  // If this is set, the transfer starts only once `after` is done.
  std::shared_ptr<Transfer> after;

  // Transport records the transfer's progress here. `moved` counts bytes.
  bool has_started = false;
  size_t moved = 0;
  bool done() const { return has_started && moved == tensor.nbytes(); }
};
using Transfers = std::vector<std::shared_ptr<Transfer>>;

// The thread that calls Wait does the copying itself, so that no other thread has to be woken. A
// background thread keeps transfers moving while the rank computes or waits in another group.
class Transport {
 public:
  Transport(const Rendezvous& rendezvous, const std::string& group_name, int rank, int size);

  // Queues the transfers. Transfers with the same channel, direction and peer run in the order in
  // which they were posted.
  void Post(Channel channel, const Transfers& transfers);

  // Blocks until the transfers are done. It throws a CommunicationError if a peer has left, or if
  // nothing makes progress within the timeout.
  void Wait(const Transfers& transfers);

 private:
  struct Queue {
    Pipe pipe;
    std::deque<std::shared_ptr<Transfer>> waiting;
  };

  // These three require `mutex_` to be held. The first moves all data that can be moved now. The
  // other two move at most one contiguous span, and return whether they did.
  void Advance();
  bool Advance(Queue& queue);
  bool Move(Transfer& transfer, const Pipe& pipe);

  // Records a failure, with `mutex_` held. The first one is kept, since later ones follow from it.
  void Fail(std::string cause);

  void KeepMoving(const std::stop_token& stop);

  SharedSegment segment_;
  int size_;
  std::chrono::seconds timeout_;

  std::mutex mutex_;  // Guards the members below, and all posted transfers.
  std::condition_variable_any posted_;
  std::vector<Queue> queues_;  // Indexed by channel, direction and peer.
  size_t unfinished_ = 0;
  uint64_t moves_ = 0;
  std::string failure_;
  std::jthread helper_;
};

}  // namespace keel
