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

// A contiguous tensor on its way to or from one rank.
struct Transfer {
  enum class Direction : uint8_t { kOut, kIn };

  Direction direction = Direction::kOut;
  int peer = 0;
  at::Tensor tensor;
  std::optional<Reduce> combine;    // With what the tensor holds. Unset: that is replaced.
  std::shared_ptr<Transfer> after;  // It starts only once this one is done.

  // The courier's.
  bool has_started = false;
  size_t moved = 0;
  bool done() const { return has_started && moved == tensor.nbytes(); }
};
using Transfers = std::vector<std::shared_ptr<Transfer>>;

// The thread that waits does the copying, so that nothing has to be woken for it. A second thread
// keeps transfers moving while the rank computes, or waits in another group.
class Transport {
 public:
  Transport(const Rendezvous& rendezvous, const std::string& group_name, int rank, int size);

  // Those of one channel, way and peer go in the order in which they were posted.
  void Post(Channel channel, const Transfers& transfers);

  // Throws a CommunicationError if a rank has left, or nothing moves for the time-out.
  void Wait(const Transfers& transfers);

 private:
  struct Queue {
    Pipe pipe;
    std::deque<std::shared_ptr<Transfer>> waiting;
  };

  // These need the lock. The first moves all that can be moved; the others, one stretch if they
  // can.
  void Advance();
  bool Advance(Queue& queue);
  bool Move(Transfer& transfer, const Pipe& pipe);

  void KeepMoving(const std::stop_token& stop);

  SharedSegment segment_;
  int size_;
  std::chrono::seconds timeout_;

  std::mutex mutex_;  // For the rest, and for all posted transfers.
  std::condition_variable_any posted_;
  std::vector<Queue> queues_;  // By channel, way and peer.
  size_t unfinished_ = 0;
  uint64_t moves_ = 0;
  std::string failure_;
  std::jthread helper_;
};

}  // namespace keel
