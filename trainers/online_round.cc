#include "trainers/online_round.h"

#include <span>

#include <ATen/ATen.h>

namespace keel {
namespace {

std::string RoundKey(std::string_view name, size_t batch) { return absl::StrCat(name, ".", batch); }

at::Tensor Flattened(const RolloutGroups& groups) {
  std::vector<double> numbers;
  const auto add = [&](auto... values) { (numbers.push_back(static_cast<double>(values)), ...); };
  for (const RolloutGroup& group : groups) {
    add(group.row, group.rollouts.size());
    for (const Rollout& each : group.rollouts) {
      add(each.finished, each.reward, each.reward_parts.size(), each.ids.size());
      numbers.insert(numbers.end(), each.reward_parts.begin(), each.reward_parts.end());
      numbers.insert(numbers.end(), each.ids.begin(), each.ids.end());
      numbers.insert(numbers.end(), each.log_probs.begin(), each.log_probs.end());
    }
  }
  return at::tensor(numbers, at::kDouble);
}

RolloutGroups Unflattened(const at::Tensor& flat, const Dataset& prompts) {
  std::span numbers(flat.const_data_ptr<double>(), flat.numel());
  const auto next = [&] {
    KEEL_CHECK(!numbers.empty());
    return std::exchange(numbers, numbers.subspan(1)).front();
  };
  RolloutGroups groups;
  while (!numbers.empty()) {
    const auto row = static_cast<int64_t>(next());
    RolloutGroup& group = groups.emplace_back(row, prompts[row].prompt, prompts[row].row);
    group.rollouts.resize(static_cast<size_t>(next()));
    for (Rollout& each : group.rollouts) {
      each.finished = next() != 0;
      each.reward = next();
      each.reward_parts.resize(static_cast<size_t>(next()));
      each.ids.resize(static_cast<size_t>(next()));
      each.log_probs.resize(each.ids.size());
      for (double& part : each.reward_parts) part = next();
      for (TokenId& id : each.ids) id = static_cast<TokenId>(next());
      for (double& log_prob : each.log_probs) log_prob = next();
    }
  }
  return groups;
}

}  // namespace

Trainer::State SaveRound(const std::vector<SampledBatch>& round) {
  Trainer::State state;
  for (size_t i = 0; i < round.size(); ++i) {
    const SampledBatch& batch = round[i];
    state[RoundKey("drawn", i)] = Flattened(batch.drawn);
    state[RoundKey("trained", i)] = Flattened(batch.trained);
    state[RoundKey("resampled", i)] = at::scalar_tensor(batch.resampled, at::kDouble);
    if (batch.old_log_prob.defined()) state[RoundKey("old_log_prob", i)] = batch.old_log_prob;
    if (batch.old_values.defined()) state[RoundKey("old_values", i)] = batch.old_values;
  }
  return state;
}

std::vector<SampledBatch> RestoreRound(const Trainer::State& state, const Dataset& prompts) {
  std::vector<SampledBatch> round;
  for (size_t i = 0; state.contains(RoundKey("drawn", i)); ++i) {
    const auto saved = [&](std::string_view name) {
      const auto found = state.find(RoundKey(name, i));
      return found == state.end() ? at::Tensor() : found->second.clone();
    };
    round.push_back({Unflattened(saved("drawn"), prompts), Unflattened(saved("trained"), prompts),
                     saved("resampled").item<int64_t>(), saved("old_log_prob"),
                     saved("old_values")});
  }
  return round;
}

}  // namespace keel
