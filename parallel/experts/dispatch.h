// Expert parallelism: takes each token to its experts, wherever they are, and brings their outputs
// back.
//
// A token becomes one row for each of its experts. The rows are sorted by expert, and an all-to-all
// sends them to the ep ranks that hold those. No token is dropped, so the sizes differ from call to
// call, and the ranks exchange them first.
#pragma once

#include <vector>

#include "framework/compute/collectives/group.h"
#include "framework/core/base/range.h"

namespace keel {

// The ranks of `ep` must call the constructor and each method together, even without tokens.
class Dispatch {
 public:
  // `choices` is [tokens, active experts]. This waits for the device, to read them.
  Dispatch(const at::Tensor& choices, int64_t experts, Group ep);

  // For each expert that this rank holds, its rows of the result of Send.
  const std::vector<Range>& rows_of_experts() const { return rows_of_experts_; }

  // Returns the inputs of this rank's experts. It is differentiable.
  // [tokens, width] -> [rows, width]
  at::Tensor Send(const at::Tensor& x) const;

  // Returns the weighted sum of each token's outputs. `weights` is [tokens, active experts], in
  // float32 or wider. It is differentiable. [rows, width] -> [tokens, width]
  at::Tensor Combine(const at::Tensor& outputs, const at::Tensor& weights) const;

 private:
  // Sets the members that describe the all-to-all. `counts` is [ep ranks, experts], on the host.
  void PlanExchange(const at::Tensor& counts, c10::Device device);

  Group ep_;
  at::Tensor token_of_row_;   // [tokens x active experts], for this rank's sorted rows.
  at::Tensor row_of_choice_;  // [tokens, active experts]
  std::vector<Range> rows_of_experts_;

  std::vector<int64_t> sent_;  // The rows for each ep rank.
  std::vector<int64_t> received_;
  // Rows arrive in order of their rank. These two reorder them by expert, and back.
  at::Tensor by_expert_;
  at::Tensor by_rank_;
};

}  // namespace keel
