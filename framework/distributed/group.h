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

// Communication in flight. Its tensors must be left alone until Wait returns.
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

// What a back end implements for two or more ranks. Group gives each call's contract.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual Work AllReduce(const at::Tensor& tensor, Reduce op) = 0;
  virtual Work AllToAll(const at::Tensor& output, const std::vector<int64_t>& output_sizes,
                        const at::Tensor& input, const std::vector<int64_t>& input_sizes) = 0;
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

  // Returns once every rank has called it.
  void Barrier() const;

 private:
  int rank_ = 0;
  int size_ = 1;
  std::shared_ptr<Communicator> communicator_;
};

}  // namespace keel
