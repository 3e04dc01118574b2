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

// The extension point. Between products, each rank holds some rows of the activations. Gather and
// SumAndSplit are differentiable, and the two or more ranks of `group` call them together.
class TensorExchange {
 public:
  static constexpr std::string_view kKind = "tensor exchange";

  virtual ~TensorExchange() = default;

  // How many rows each rank holds for this many tokens.
  virtual int64_t Rows(int64_t tokens, const Group& group) const = 0;

  // [rows, width] -> [tokens, width]. The ranks' gradients of the result are shares of one sum.
  virtual at::Tensor Gather(const at::Tensor& rows, int64_t tokens, const Group& group) const = 0;

  // Adds up the ranks' partial results. [tokens, width] -> [rows, width]
  virtual at::Tensor SumAndSplit(const at::Tensor& partial, const Group& group) const = 0;

  // Gather and then Linear, and Linear and then SumAndSplit. An exchange may override these to
  // communicate while the matmuls run. The single projection has no bias.
  virtual at::Tensor GatherAndProject(const Activation& rows, int64_t tokens,
                                      const std::vector<Projection>& projections,
                                      const Group& group) const;
  virtual at::Tensor ProjectAndSum(const Activation& x, const Projection& projection,
                                   const Group& group) const;
};

// The tp group with its exchange. The default is one rank, for which nothing moves.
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
