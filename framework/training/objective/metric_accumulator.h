// The reporting path. It shares nothing with the backward pass but the loss's values.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/output/loggers/metrics.h"
#include "framework/training/objective/loss_pass.h"

namespace keel {

// All ranks' ledgers added up, on the host.
class Totals {
 public:
  // `loss`, then each term and report, `loss_max`, `examples` and `tokens`. A metric whose
  // denominator is 0 is left out.
  Metrics Report() const;

  // The loss that these examples would have as a batch of their own.
  double LossOf(std::span<const int64_t> examples) const;

  // Each sequence's summed weights. [terms, sequences]
  at::Tensor weights() const { return sums_.select(1, 1); }
  // What each rank gave to Reduce. [ranks, gauges]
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

// One rank's detached float64 sums over one batch. They are kept for each sequence, so that any
// average, and any one example's loss, can be formed after the ranks' ledgers are added.
class MetricAccumulator {
 public:
  // Both must outlive the ledger and its totals.
  MetricAccumulator(const std::vector<TermKind>& terms, const Batch& batch,
                    c10::Device device = c10::kCPU);

  void Add(const LossPass& pass, bool is_first_rank);

  // The only collective of reporting; all ranks call it together. `gauges` ride along.
  Totals Reduce(const Group& world, const std::vector<double>& gauges = {}) const;

 private:
  const std::vector<TermKind>& terms_;
  const Batch& batch_;
  at::Tensor sums_;      // [terms, 2, sequences]: value x weight, and weight.
  at::Tensor extremes_;  // [terms]: the largest value, negated for a minimum.
};

}  // namespace keel
