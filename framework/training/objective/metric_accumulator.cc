#include "framework/training/objective/metric_accumulator.h"

#include <cmath>
#include <limits>
#include <numeric>

#include <ATen/core/grad_mode.h>

#include "framework/compute/device/upload.h"
#include "framework/core/base/range.h"
#include "framework/training/objective/objective.h"

namespace keel {
namespace {

using Role = Term::Role;

constexpr double kNothing = -std::numeric_limits<double>::infinity();

}  // namespace

MetricAccumulator::MetricAccumulator(const std::vector<TermKind>& terms, const Batch& batch,
                                     c10::Device device)
    : terms_(terms),
      batch_(batch),
      sums_(at::zeros({std::ssize(terms), 2, batch.sequences()},
                      at::device(device).dtype(at::kDouble))),
      extremes_(at::full({std::ssize(terms)}, kNothing, sums_.options())) {}

void MetricAccumulator::Add(const LossPass& pass, bool is_first_rank) {
  const at::NoGradGuard detached;
  for (int64_t i = 0; i < std::ssize(terms_); ++i) {
    const auto& [name, role, values, coefficient] = pass.terms()[i];
    if (!IsCounted(values.per, is_first_rank) || values.value.numel() == 0) continue;
    sums_[i].index_add_(1, pass.tokens().BatchSequences(values.per),
                        at::stack({Weighted(values), values.weight}));
    if (role == Role::kMin || role == Role::kMax) {
      const at::Tensor value = role == Role::kMin ? -values.value : values.value;
      extremes_[i].clamp_min_(at::where(values.weight != 0, value, kNothing).max());
    }
  }
}

// Minima, maxima and gauges cannot be summed. Each rank writes them into its own row of a zero
// matrix, so that a single all-reduce carries everything.
Totals MetricAccumulator::Reduce(const Group& world, const std::vector<double>& gauges) const {
  const at::Tensor mine =
      at::cat({extremes_, Upload(at::tensor(gauges, at::kDouble), sums_.device())});
  const at::Tensor rows = sums_.new_zeros({world.size(), mine.size(0)});
  rows[world.rank()].copy_(mine);
  const at::Tensor message = at::cat({sums_.flatten(), rows.flatten()});
  world.AllReduce(message).Wait();

  const std::vector<at::Tensor> parts =
      message.cpu().split_with_sizes({sums_.numel(), rows.numel()});
  Totals totals(terms_, batch_);
  totals.sums_ = parts[0].view_as(sums_);
  totals.extremes_ = parts[1].view_as(rows).slice(1, 0, extremes_.size(0)).amax(0);
  totals.gauges_ = parts[1].view_as(rows).slice(1, extremes_.size(0));
  return totals;
}

std::optional<double> Totals::Mean(int64_t term, std::span<const int64_t> examples) const {
  const auto sums = sums_.accessor<double, 3>()[term];
  std::vector<double> numerators;
  std::vector<double> weights;
  for (const int64_t example : examples) {
    for (int64_t s = batch_.FirstSequence(example); s < batch_.FirstSequence(example + 1); ++s) {
      numerators.push_back(sums[0][s]);
      weights.push_back(sums[1][s]);
    }
  }
  const std::vector<double> factors = SequenceFactors(terms_[term].average, weights);
  if (factors.empty()) return std::nullopt;
  if (terms_[term].average.over == Average::Over::kTokens) {
    // One division, so that a mean such as 3/10 comes out as written.
    return std::accumulate(numerators.begin(), numerators.end(), 0.0) /
           std::accumulate(weights.begin(), weights.end(), 0.0);
  }
  return std::inner_product(factors.begin(), factors.end(), numerators.begin(), 0.0);
}

std::optional<double> Totals::Value(int64_t term) const {
  const Role role = terms_[term].role;
  if (role == Role::kMinimize || role == Role::kMean)
    return Mean(term, Indices({0, batch_.size()}));
  if (role == Role::kSum) return sums_[term][0].sum().item<double>();
  if (!sums_[term][1].any().item<bool>()) return std::nullopt;
  return extremes_[term].item<double>() * (role == Role::kMin ? -1 : 1);
}

double Totals::LossOf(std::span<const int64_t> examples) const {
  double loss = 0;
  for (int64_t i = 0; i < std::ssize(terms_); ++i) {
    if (terms_[i].minimized()) loss += terms_[i].coefficient * Mean(i, examples).value_or(0);
  }
  return loss;
}

Metrics Totals::Report() const {
  Metrics metrics;
  metrics.Set("loss", LossOf(Indices({0, batch_.size()})));
  for (int64_t i = 0; i < std::ssize(terms_); ++i) {
    if (const std::optional<double> value = Value(i)) metrics.Set(terms_[i].name, *value);
  }
  double largest = kNothing;
  for (const int64_t example : Indices({0, batch_.size()})) {
    const double loss = LossOf({&example, 1});
    if (loss > largest || std::isnan(loss)) largest = loss;
  }
  metrics.Set("loss_max", largest);
  metrics.Set("examples", static_cast<double>(batch_.size()));
  metrics.Set("tokens", static_cast<double>(batch_.scored_tokens()));
  return metrics;
}

}  // namespace keel
