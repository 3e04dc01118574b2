// Process groups and their collectives.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include <ATen/core/Tensor.h>

namespace keel {

// This is thrown when a collective fails. The cause is most often an error on another rank.
class CommunicationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A handle to an asynchronous collective. It keeps the collective's tensors alive, and the caller
// must not use them until Wait returns.
class [[nodiscard]] Work {
 public:
  Work() = default;
  explicit Work(std::function<void()> wait) : wait_(std::move(wait)) {}

  // Waits for the collective. A second call does nothing.
  void Wait() {
    if (wait_) std::exchange(wait_, nullptr)();
  }

 private:
  std::function<void()> wait_;
};

// There is no average, because gradients and metrics are only ever summed.
enum class Reduce : uint8_t { kSum, kMax };

// A tensor to send to, or receive from, the group's rank `peer`.
struct Message {
  int peer = 0;
  at::Tensor tensor;
};

// The interface that a back end implements for a group of two or more ranks. Each function has the
// contract of the Group function of the same name.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual Work AllReduce(const at::Tensor& tensor, Reduce op) = 0;
  virtual Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                        const at::Tensor& input, const std::vector<int64_t>& input_sizes) = 0;
  virtual Work AllGather(const at::Tensor& output, const at::Tensor& input) = 0;
  virtual Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) = 0;
  virtual Work SendReceive(const std::vector<Message>& sends,
                           const std::vector<Message>& receives) = 0;
};

// A process group. It is cheap to copy, and copies share one connection. Every rank of the group
// must make the same calls in the same order, on contiguous tensors. A default-constructed Group
// has one rank and does no communication.
class Group {
 public:
  Group() = default;
  Group(int rank, int size, std::shared_ptr<Communicator> communicator)
      : rank_(rank), size_(size), communicator_(std::move(communicator)) {}

  int rank() const { return rank_; }
  int size() const { return size_; }

  // Reduces `tensor` in place. The result is bitwise identical on every rank.
  Work AllReduce(const at::Tensor& tensor, Reduce op = Reduce::kSum) const;

  // Sends consecutive slices of `input` to the ranks, `input_sizes[r]` elements to rank r. It fills
  // consecutive slices of `output` in the same way, with `output_sizes[r]` elements from rank r.
  // Both tensors must be flat. Sizes may be 0.
  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) const;

  // Fills `output` with every rank's `input`, in rank order. `input` may be a view of this rank's
  // slice of `output`.
  Work AllGather(const at::Tensor& output, const at::Tensor& input) const;

  // Sums `input` over the ranks, and writes this rank's slice of the sum to `output`. `output` may
  // be a view of that slice of `input`.
  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) const;

  // Posts a batch of point-to-point messages, which make progress together. Only the senders and
  // receivers take part. There are no tags: between two ranks, the n-th send matches the n-th
  // receive. A send may not complete until its receive has been posted.
  Work SendReceive(std::vector<Message> sends, std::vector<Message> receives) const;

  // Returns once every rank has called it.
  void Barrier() const;

 private:
  int rank_ = 0;
  int size_ = 1;
  std::shared_ptr<Communicator> communicator_;
};

}  // namespace keel
