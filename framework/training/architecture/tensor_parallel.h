// How activations move among the ranks that split each layer's weights.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"

namespace keel {

struct Activation;
struct Projection;

// The extension point for tensor-parallel communication. Between the sharded matmuls, each rank
// holds some rows of the activations. Gather and SumAndSplit are differentiable. `group` has at
// least two ranks, which must call them together.
class TensorExchange {
 public:
  static constexpr std::string_view kKind = "tensor exchange";

  virtual ~TensorExchange() = default;

  // Returns how many rows each rank holds for a micro-batch of `tokens` tokens.
  virtual int64_t Rows(int64_t tokens, const Group& group) const = 0;

  // Gives every rank all tokens. [rows, width] -> [tokens, width]. Each rank's gradient of the
  // result is partial, so the backward pass must sum them over the group.
  virtual at::Tensor Gather(const at::Tensor& rows, int64_t tokens, const Group& group) const = 0;

  // Adds up the ranks' partial results. [tokens, width] -> [rows, width]
  virtual at::Tensor SumAndSplit(const at::Tensor& partial, const Group& group) const = 0;

  // By default, GatherAndProject is Gather followed by Linear, and ProjectAndSum is Linear followed
  // by SumAndSplit. An exchange may override them to overlap communication with the matmuls. The
  // projection given to ProjectAndSum has no bias.
  virtual at::Tensor GatherAndProject(const Activation& rows, int64_t tokens,
                                      const std::vector<Projection>& projections,
                                      const Group& group) const;
  virtual at::Tensor ProjectAndSum(const Activation& x, const Projection& projection,
                                   const Group& group) const;
};

// The tp group with its exchange. The default value is a single rank, which never communicates.
struct TensorParallel {
  bool splits() const { return group.size() > 1; }

  int64_t Rows(int64_t tokens) const { return splits() ? exchange->Rows(tokens, group) : tokens; }
  at::Tensor Gather(const at::Tensor& rows, int64_t tokens) const {
    return splits() ? exchange->Gather(rows, tokens, group) : rows;
  }
  at::Tensor SumAndSplit(const at::Tensor& partial) const {
    return splits() ? exchange->SumAndSplit(partial, group) : partial;
  }

  Group group;
  std::shared_ptr<const TensorExchange> exchange;
};

}  // namespace keel
