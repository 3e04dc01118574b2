// A set of ranks that communicate.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include <ATen/core/Tensor.h>

namespace keel {

// A collective failed. Most often the cause is an error on another rank.
class CommunicationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Communication in flight. It keeps its tensors alive, and they must be left alone until Wait
// returns.
class [[nodiscard]] Work {
 public:
  Work() = default;
  explicit Work(std::function<void()> wait) : wait_(std::move(wait)) {}

  // Does nothing the second time.
  void Wait() {
    if (wait_) std::exchange(wait_, nullptr)();
  }

 private:
  std::function<void()> wait_;
};

// There is no average: gradients and metrics are only ever summed.
enum class Reduce : uint8_t { kSum, kMax };

// A tensor on its way to or from another rank of the group.
struct Message {
  int peer = 0;
  at::Tensor tensor;
};

// What a back end implements for two or more ranks. Group gives each call's contract.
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

// A small value; copies share the connection. Every rank of the group must make the same calls in
// the same order, on contiguous tensors. The default is a group of one, which communicates nothing.
class Group {
 public:
  Group() = default;
  Group(int rank, int size, std::shared_ptr<Communicator> communicator)
      : rank_(rank), size_(size), communicator_(std::move(communicator)) {}

  int rank() const { return rank_; }
  int size() const { return size_; }

  // In place. Every rank gets the same bits.
  Work AllReduce(const at::Tensor& tensor, Reduce op = Reduce::kSum) const;

  // Both tensors are flat. Rank r is sent the next `input_sizes[r]` elements of `input`, and the
  // next `output_sizes[r]` elements of `output` come from it. Sizes may be 0.
  Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                const at::Tensor& input, const std::vector<int64_t>& input_sizes) const;

  // `output` is all ranks' `input`, in order. `input` may be this rank's part of it.
  Work AllGather(const at::Tensor& output, const at::Tensor& input) const;

  // `output` is this rank's part of the sum of all ranks' `input`. It may be that part of `input`.
  Work ReduceScatter(const at::Tensor& output, const at::Tensor& input) const;

  // Only the ranks concerned take part. There are no tags: between two ranks, the n-th send meets
  // the n-th receive, and a send may not finish before then. One call's messages go together.
  Work SendReceive(std::vector<Message> sends, std::vector<Message> receives) const;

  // Returns once every rank has called it.
  void Barrier() const;

 private:
  int rank_ = 0;
  int size_ = 1;
  std::shared_ptr<Communicator> communicator_;
};

}  // namespace keel
