// The balance loss of a mixture of experts, and the experts' load, over a whole global batch.
//
// The loss is experts x sum_i(f_i P_i), where f_i is the share of the tokens that are sent to
// expert i, and P_i is its mean router probability. Once the global batch's tokens have been
// counted, that is linear in each token's probabilities. Every rank can then add its own tokens'
// gradients, and their sum does not depend on how the batch is split.
#pragma once

#include <memory>
#include <vector>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/output/loggers/metrics.h"
#include "framework/training/architecture/model.h"
#include "framework/training/architecture/routing.h"
#include "framework/training/experts/balance_settings.h"

namespace keel {

// For a dense model every method does nothing. All ranks must call the methods together, except for
// ObserverOf.
class ExpertBalance {
 public:
  ExpertBalance(const BalanceSettings& settings, const ModelShape& shape,
                const ParallelState& state, c10::Device device, bool is_exact);

  // Starts on a global batch. Its first pass is tallied if the gradient or the log needs that.
  void Begin(bool with_gradient, bool reports);

  // Returns the observer for one micro-batch of a pass, or null if it needs none. `copies` is
  // [tokens], on the host, and says for how many sequences each token stands. The result must not
  // outlive this.
  std::shared_ptr<RouterObserver> ObserverOf(const at::Tensor& copies);

  // Returns true if no backward pass can run until a forward pass has been tallied.
  bool awaits_counts() const { return with_gradient_ && !slopes_.defined(); }

  // Call this once every micro-batch has been through the forward pass. The first call for a batch
  // sums the tally over the ranks.
  void FinishTally();

  // Adds the balance loss to `loss`, and sets the keys of kMetricKeys.
  void Report(Metrics& metrics) const;
  static constexpr std::array<std::string_view, 4> kMetricKeys = {
      "balance", "expert_load_max", "expert_load_min", "idle_experts"};

  // The counts that the next step's gradient will use, for checkpoints. They may be empty.
  std::vector<double> previous_counts() const;
  void RestorePreviousCounts(const std::vector<double>& counts);

 private:
  class Observer;

  // Returns the loss's derivative by one token's probability of each expert, given the tokens that
  // each was sent. Both are [layers, experts].
  at::Tensor SlopesFor(const at::Tensor& counts) const;

  BalanceSettings settings_;
  ModelShape shape_;
  ParallelState state_;
  at::TensorOptions options_;
  bool is_exact_;

  bool with_gradient_ = false;
  bool is_tallying_ = false;
  // [2, layers, experts]: the tokens sent to each expert, and the sum of its probabilities. A dense
  // layer's rows stay 0.
  at::Tensor tally_;
  at::Tensor slopes_;  // These include the coefficient.
  at::Tensor previous_counts_;
};

}  // namespace keel
