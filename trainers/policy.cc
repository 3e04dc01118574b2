// The actor update of PPO and GRPO, on rollouts from a file.

#include <algorithm>
#include <cmath>

#include "framework/runtime/job/trainer.h"
#include "trainers/advantages.h"
#include "trainers/rounds.h"

namespace keel {
namespace {

constexpr std::string_view kUsualOldKey = "old_log_probs";

class Policy : public Trainer {
 public:
  explicit Policy(Options& options)
      : rounds_(options),
        rule_(options, "given", "read from each row's advantages_key"),
        rewards_key_(
            options.String("rewards_key", "rewards",
                           "The key under which a row holds one reward for each response")),
        advantages_key_(options.String(
            "advantages_key", "advantages",
            "The key under which a row holds its advantages when advantages = given")),
        old_key_(options.String(
            "old_log_probs_key", kUsualOldKey,
            "The key under which a row holds the old policy's per-token log-probabilities. Rows "
            "may omit the default key, and Keel then computes them; any other key is required")) {}

  Responses responses() const override { return Responses::kGroup; }
  bool is_default() const override { return true; }
  int64_t steps_per_batch() const override { return rounds_.inner_epochs; }

  std::vector<NumberColumn> columns() const override {
    NumberColumn old = {.key = old_key_, .per = Per::kToken, .coarsest = Per::kToken, .highest = 0};
    if (old_key_ == kUsualOldKey) old.fallback = NAN;
    if (given()) return {{advantages_key_, Per::kToken}, old};
    return {{.key = rewards_key_, .per = Per::kSequence, .coarsest = Per::kSequence}, old};
  }

  std::vector<std::string> Notes(const Dataset& examples) const override {
    const auto numbers = [&](int64_t row, const std::string& key) {
      const std::vector<NumberColumn>& all = examples.columns();
      return examples[row]
          .numbers[std::ranges::find(all, key, &NumberColumn::key) - all.begin()]
          .values;
    };
    int64_t with_equal_rewards = 0;
    int64_t with_old = 0;
    for (int64_t row = 0; row < examples.size(); ++row) {
      if (!std::isnan(numbers(row, old_key_)[0])) ++with_old;
      if (given()) continue;
      const std::span<const double> rewards = numbers(row, rewards_key_);
      if (std::ranges::count(rewards, rewards[0]) == std::ssize(rewards)) ++with_equal_rewards;
    }
    std::vector<std::string> notes;
    if (with_equal_rewards > 0)
      notes.push_back(absl::StrCat("in ", Counted(with_equal_rewards, "row"),
                                   ", all rewards are equal, so the advantages are 0"));
    if (with_old > 0)
      notes.push_back(absl::StrCat("the old policy's log-probabilities are given in ",
                                   Counted(with_old, "row")));
    return notes;
  }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    const auto [first, count, done] = rounds_.Locate(step, training.batches_per_epoch());
    if (done == 0) restored_.clear();
    if (done == 0 || round_.empty()) StartRound(training, first, count);
    const Batch& batch = round_[done % std::ssize(round_)];
    return WithRewards(training.Train(batch), batch);
  }

  absl::StatusOr<Metrics> Evaluate(Training& training) override {
    std::vector<Batch> all = {training.EvaluationBatch()};
    all[0].temperature = training.sampling().options().scoring_temperature();
    SetAdvantages(all);
    SetOldLogProbs(training, all[0], /*model_will_change=*/false);
    return WithRewards(training.Evaluate(all[0]), all[0]);
  }

  // The old policy's weights are not kept, so its log-probabilities for the current round cannot be
  // recomputed after resuming, and must be saved.
  absl::StatusOr<State> Checkpoint(Training& /*training*/, int64_t /*step*/) override {
    State state;
    for (size_t i = 0; i < round_.size(); ++i) {
      if (round_[i].old_log_prob.defined()) state[StateKey(i)] = round_[i].old_log_prob;
    }
    return state;
  }

  absl::Status Restore(Training& /*training*/, int64_t /*step*/, const State& state) override {
    restored_ = state;
    return absl::OkStatus();
  }

 private:
  static std::string StateKey(size_t batch) { return absl::StrCat("old_log_prob.", batch); }

  bool given() const { return rule_.method == "given"; }

  static at::Tensor ForEachToken(const Batch& batch, const std::string& key) {
    const auto& [per, values] = batch.columns.at(key);
    return per == Per::kToken ? values : batch.Spread(values);
  }

  void StartRound(Training& training, int64_t first, int64_t count) {
    round_.clear();
    for (int64_t i = 0; i < count; ++i) {
      Batch& batch = round_.emplace_back(training.DataBatch(first + i));
      batch.temperature = training.sampling().options().scoring_temperature();
      if (const auto saved = restored_.extract(StateKey(i))) {
        batch.old_log_prob = saved.mapped();
      } else {
        SetOldLogProbs(training, batch, rounds_.IsOffPolicy(i));
      }
    }
    SetAdvantages(round_);
  }

  void SetAdvantages(std::vector<Batch>& batches) const {
    for (Batch& batch : batches) {
      batch.advantage =
          given() ? ForEachToken(batch, advantages_key_)
                  : batch.Spread(rule_.InGroups(batch, batch.columns.at(rewards_key_).values));
    }
    rule_.Whiten(batches);
  }

  // Takes the old log-probabilities from the rows, and computes those that are missing. If the rows
  // give none and the model is not updated before it trains on this batch, they stay undefined: the
  // engine then reuses the training pass's log-probabilities, which saves a forward pass.
  void SetOldLogProbs(Training& training, Batch& batch, bool model_will_change) const {
    if (!training.needs().old_policy) return;
    const at::Tensor from_rows = ForEachToken(batch, old_key_);
    const at::Tensor missing = from_rows.isnan();
    if (missing.all().item<bool>() && !model_will_change) return;
    batch.old_log_prob = missing.any().item<bool>()
                             ? at::where(missing, training.LogProbs(batch), from_rows)
                             : from_rows;
  }

  absl::StatusOr<Metrics> WithRewards(Metrics metrics, const Batch& batch) const {
    constexpr std::string_view kKey = "mean_reward";
    if (given()) return metrics;
    if (metrics.Find(kKey)) {
      return InputError("the loss must rename its term ", Quoted(kKey),
                        ", because the policy trainer logs that key");
    }
    metrics.Set(kKey, batch.columns.at(rewards_key_).values.mean().item<double>());
    return metrics;
  }

  Rounds rounds_;
  AdvantageRule rule_;
  std::string rewards_key_;
  std::string advantages_key_;
  std::string old_key_;
  std::vector<Batch> round_;
  State restored_;  // The old log-probabilities that a checkpoint saved for its round.
};
KEEL_REGISTER(Trainer, "policy", Policy, "Updates a policy on a prompt with a group of rollouts");

}  // namespace
}  // namespace keel
