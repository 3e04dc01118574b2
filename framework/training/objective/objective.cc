#include "framework/training/objective/objective.h"

#include <algorithm>
#include <numeric>

#include <ATen/core/grad_mode.h>

namespace keel {

std::vector<double> SequenceFactors(const Average& average, std::span<const double> weights) {
  const auto counted = static_cast<double>(std::ssize(weights) - std::ranges::count(weights, 0.0));
  if (counted == 0) return {};
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> factors(weights.size());
  std::ranges::transform(weights, factors.begin(), [&](double weight) {
    if (weight == 0) return 0.0;
    if (average.over == Average::Over::kTokens) return 1 / total;
    if (average.over == Average::Over::kSequenceMeans) return 1 / (counted * weight);
    return 1 / (counted * (average.over == Average::Over::kConstantLength ? average.length : 1));
  });
  return factors;
}

Objective Objective::Of(const LossSum& loss, const Batch& batch) {
  const ScoredTokens tokens = ScoredTokens::Of(batch, WholeExamples(batch));
  return Of(LossPass(loss, tokens));
}

Objective Objective::Of(const LossPass& pass) {
  const ScoredTokens& tokens = pass.tokens();
  const at::Tensor weights =
      at::zeros({std::ssize(pass.terms()), tokens.batch->sequences()}, at::kDouble);
  const at::Tensor factors = at::zeros_like(weights);
  for (int64_t i = 0; i < weights.size(0); ++i) {
    const auto& [name, role, values, coefficient] = pass.terms()[i];
    if (role != Term::Role::kMinimize) continue;
    const LossMember& member = *pass.record().terms[i].member;
    const at::Tensor weight = member.has_batch_scope() && pass.is_dry_run()
                                  ? at::ones_like(values.weight)
                                  : values.weight;
    // Real scores that are not finite make the gradient so too, and the step is then skipped.
    const at::Tensor is_wrong = pass.is_dry_run() ? ~weight.isfinite() | (weight < 0) : weight < 0;
    if (is_wrong.any().item<bool>())
      member.Fail(absl::StrCat("gave its term ", Quoted(name), " a negative or non-finite weight"));
    const at::Tensor row = weights[i].index_add_(0, tokens.BatchSequences(values.per), weight);
    const std::span row_values(row.const_data_ptr<double>(), row.numel());
    std::ranges::copy(SequenceFactors(values.average, row_values), factors[i].data_ptr<double>());
  }
  return {pass.record(), weights, factors};
}

at::Tensor Objective::Share(const LossPass& pass, bool is_first_rank) const {
  const at::AutoGradMode track_gradients(true);
  at::Tensor share = factors.new_zeros({});
  for (int64_t i = 0; i < factors.size(0); ++i) {
    const Values& values = pass.terms()[i].values;
    if (!record.terms[i].minimized() || !IsCounted(values.per, is_first_rank)) continue;
    const at::Tensor factor = factors[i].index_select(0, pass.tokens().BatchSequences(values.per));
    share = share + record.terms[i].coefficient * Weighted(values).dot(factor);
  }
  return share;
}

std::vector<const LossMember*> Objective::MembersWithoutWeight() const {
  std::vector<const LossMember*> members;
  for (const TermKind& term : record.terms) {
    if (std::ranges::count(members, term.member) == 0) members.push_back(term.member);
  }
  for (int64_t i = 0; i < weights.size(0); ++i) {
    if (weights[i].any().item<bool>()) std::erase(members, record.terms[i].member);
  }
  return members;
}

}  // namespace keel
