#include "trainers/advantages.h"

#include <ATen/ATen.h>

#include "framework/compute/kernels/cpu/threads.h"
#include "framework/training/objective/loss.h"

namespace keel {
namespace {

// Whether all values are equal up to rounding error, which a division by the standard deviation
// would amplify.
bool AllEqual(const at::Tensor& x) {
  return (x.max() - x.min() <= kTie * x.abs().max()).item<bool>();
}

}  // namespace

AdvantageRule::AdvantageRule(Options& options, const std::string& other,
                             std::string_view other_help)
    : method(options.Choice(
          "advantages", {"group", "centered", "leave_one_out", other},
          absl::StrCat(
              "How advantages are computed. group: (reward - group mean) / group std, as "
              "in GRPO. centered: reward - group mean. leave_one_out: reward - the mean of "
              "the group's other rewards, as in RLOO. ",
              other, ": ", other_help))),
      eps(options.NonNegative(
          "advantage_eps", 1e-6,
          "The epsilon added to a group's standard deviation when advantages = group")),
      whitens(options.Bool("whiten", method == "gae",
                           "Normalises the advantages to mean 0 and variance 1 over all scored "
                           "tokens of a round. It is on by default only for gae")) {}

at::Tensor AdvantageRule::InGroup(const at::Tensor& rewards) const {
  if (rewards.numel() == 0 || AllEqual(rewards)) return at::zeros_like(rewards);
  at::Tensor centered = rewards - rewards.mean();
  if (method == "group") return centered / (rewards.std(/*unbiased=*/true) + eps);
  const auto count = static_cast<double>(rewards.numel());
  return method == "leave_one_out" ? centered * (count / (count - 1)) : centered;
}

at::Tensor AdvantageRule::InGroups(const Batch& batch, const at::Tensor& rewards) const {
  std::vector<at::Tensor> groups(batch.size());
  for (int64_t i = 0; i < batch.size(); ++i)
    groups[i] = InGroup(rewards.slice(0, batch.FirstSequence(i), batch.FirstSequence(i + 1)));
  return at::cat(groups);
}

// For GAE this follows verl, which takes the sample variance and adds 1e-8 to it.
void AdvantageRule::Whiten(std::vector<Batch>& batches) const {
  std::vector<at::Tensor> parts;
  for (const Batch& batch : batches) {
    if (!batch.without_gradient) parts.push_back(batch.advantage);
  }
  if (!whitens || parts.empty()) return;
  const OneThread in_one_order;
  const at::Tensor all = at::cat(parts);
  const bool flat = AllEqual(all);
  const at::Tensor mean = all.mean();
  const at::Tensor deviation = method == "gae" && !flat ? (all.var(/*unbiased=*/true) + 1e-8).sqrt()
                                                        : all.std(/*unbiased=*/false);
  for (Batch& batch : batches) {
    batch.advantage = flat || batch.without_gradient ? at::zeros_like(batch.advantage)
                                                     : (batch.advantage - mean) / deviation;
  }
}

GaeResult Gae(const Batch& batch, const at::Tensor& rewards, const at::Tensor& values, double gamma,
              double lambda) {
  const at::Tensor advantages = at::empty_like(values);
  auto advantage = advantages.accessor<double, 1>();
  const auto reward = rewards.accessor<double, 1>();
  const auto value = values.accessor<double, 1>();
  for (int64_t sequence = 0; sequence < batch.sequences(); ++sequence) {
    const int64_t last = batch.FirstToken(sequence + 1) - 1;
    advantage[last] = reward[sequence] - value[last];
    for (int64_t t = last - 1; t >= batch.FirstToken(sequence); --t)
      advantage[t] = gamma * value[t + 1] - value[t] + gamma * lambda * advantage[t + 1];
  }
  return {advantages, advantages + values};
}

}  // namespace keel
