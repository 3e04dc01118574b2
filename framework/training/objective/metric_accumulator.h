// Accumulates the metrics for the log. It shares only the loss's values with the backward pass.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/output/loggers/metrics.h"
#include "framework/training/objective/loss_pass.h"

namespace keel {

// The sum of all ranks' MetricAccumulators, on the host.
class Totals {
 public:
  // Returns `loss`, then every term that was minimised or reported, then `loss_max`, `examples` and
  // `tokens`. A metric whose denominator is 0 is left out.
  Metrics Report() const;

  // The loss that these examples would have as a batch of their own.
  double LossOf(std::span<const int64_t> examples) const;

  // Each sequence's summed weights. [terms, sequences]
  at::Tensor weights() const { return sums_.select(1, 1); }
  // The gauges that each rank passed to Reduce. [ranks, gauges]
  const at::Tensor& gauges() const { return gauges_; }

 private:
  friend class MetricAccumulator;
  Totals(const std::vector<TermKind>& terms, const Batch& batch) : terms_(terms), batch_(batch) {}

  std::optional<double> Mean(int64_t term, std::span<const int64_t> examples) const;
  std::optional<double> Value(int64_t term) const;

  const std::vector<TermKind>& terms_;
  const Batch& batch_;
  at::Tensor sums_;
  at::Tensor extremes_;
  at::Tensor gauges_;
};

// Holds one rank's detached float64 sums over one batch. The sums are kept for each sequence, so
// that any average, and any one example's loss, can be computed after the all-reduce.
class MetricAccumulator {
 public:
  // `terms` and `batch` must outlive the accumulator and the Totals that it returns.
  MetricAccumulator(const std::vector<TermKind>& terms, const Batch& batch,
                    c10::Device device = c10::kCPU);

  void Add(const LossPass& pass, bool is_first_rank);

  // Sums over `world` in one all-reduce, the only collective that reporting needs. All ranks must
  // call this together. `gauges` are per-rank measurements, which are gathered rather than summed.
  Totals Reduce(const Group& world, const std::vector<double>& gauges = {}) const;

 private:
  const std::vector<TermKind>& terms_;
  const Batch& batch_;
  at::Tensor sums_;      // [terms, 2, sequences]: value x weight, and weight.
  at::Tensor extremes_;  // [terms]: the largest value, negated for a minimum.
};

}  // namespace keel
