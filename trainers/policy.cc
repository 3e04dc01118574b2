// The actor update of PPO and GRPO, on rollouts from a file.
//
// A *round* is `mini_batches` global batches that share an old policy: the model as the round
// starts. It makes `inner_epochs` passes over them, and each batch of each pass is a step.

#include <algorithm>
#include <cmath>

#include "framework/runtime/job/trainer.h"
#include "trainers/advantages.h"

namespace keel {
namespace {

constexpr std::string_view kUsualOldKey = "old_log_probs";

class Policy : public Trainer {
 public:
  explicit Policy(Options& options)
      : mini_batches_(options.Int("mini_batches", 1, {.min = 1},
                                  "Global batches in a round, which share an old policy")),
        inner_epochs_(options.Int("inner_epochs", 1, {.min = 1}, "Passes over each round")),
        source_(options.Choice("advantages", {"group", "centered", "given"},
                               "Each reward less its group's mean, over the group's deviation; not "
                               "over it; or from the rows")),
        eps_(options.NonNegative("advantage_eps", 1e-6, "Added to a group's deviation")),
        whitens_(
            options.Bool("whiten", false, "Standardises the advantages over a round's tokens")),
        rewards_key_(options.String("rewards_key", "rewards", "The key of a row's rewards")),
        advantages_key_(
            options.String("advantages_key", "advantages", "The key of given advantages")),
        old_key_(options.String(
            "old_log_probs_key", kUsualOldKey,
            "The key of the old policy's log-probabilities; rows may lack only the default one")) {}

  Responses responses() const override { return Responses::kGroup; }
  bool is_default() const override { return true; }
  int64_t steps_per_batch() const override { return inner_epochs_; }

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
    int64_t flat = 0;
    int64_t with_old = 0;
    for (int64_t row = 0; row < examples.size(); ++row) {
      if (!std::isnan(numbers(row, old_key_)[0])) ++with_old;
      if (given()) continue;
      const std::span<const double> rewards = numbers(row, rewards_key_);
      if (std::ranges::count(rewards, rewards[0]) == std::ssize(rewards)) ++flat;
    }
    std::vector<std::string> notes;
    if (flat > 0)
      notes.push_back(absl::StrCat("in ", Counted(flat, "row"),
                                   ", all rewards are equal, so the advantages are 0"));
    if (with_old > 0)
      notes.push_back(absl::StrCat("the old policy's log-probabilities are given in ",
                                   Counted(with_old, "row")));
    return notes;
  }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    const int64_t batches = training.batches_per_epoch();
    const int64_t epoch = (step - 1) / (batches * inner_epochs_);
    const int64_t within = (step - 1) % (batches * inner_epochs_);
    const int64_t skipped = within / (mini_batches_ * inner_epochs_) * mini_batches_;
    const int64_t done = within - skipped * inner_epochs_;  // Of this round's steps.
    if (done == 0) restored_.clear();
    if (done == 0 || round_.empty())
      StartRound(training, epoch * batches + skipped + 1,
                 std::min(mini_batches_, batches - skipped));
    const Batch& batch = round_[done % std::ssize(round_)];
    return WithRewards(training.Train(batch), batch);
  }

  absl::StatusOr<Metrics> Evaluate(Training& training) override {
    std::vector<Batch> all = {training.EvaluationBatch()};
    SetAdvantages(all);
    SetOldLogProbs(training, all[0], /*model_will_move=*/false);
    return WithRewards(training.Evaluate(all[0]), all[0]);
  }

  // The old policy is gone, so what it said of the round cannot be computed again.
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

  bool given() const { return source_ == "given"; }

  static at::Tensor ForEachToken(const Batch& batch, const std::string& key) {
    const auto& [per, values] = batch.columns.at(key);
    return per == Per::kToken ? values : batch.Spread(values);
  }

  void StartRound(Training& training, int64_t first, int64_t count) {
    round_.clear();
    for (int64_t i = 0; i < count; ++i) {
      Batch& batch = round_.emplace_back(training.DataBatch(first + i));
      if (const auto saved = restored_.extract(StateKey(i))) {
        batch.old_log_prob = saved.mapped();
      } else {
        SetOldLogProbs(training, batch, /*model_will_move=*/i > 0 || inner_epochs_ > 1);
      }
    }
    SetAdvantages(round_);
  }

  void SetAdvantages(std::vector<Batch>& batches) const {
    const std::optional<double> eps = source_ == "group" ? std::optional(eps_) : std::nullopt;
    for (Batch& batch : batches) {
      batch.advantage =
          given()
              ? ForEachToken(batch, advantages_key_)
              : batch.Spread(GroupAdvantages(batch, batch.columns.at(rewards_key_).values, eps));
    }
    if (whitens_) WhitenAdvantages(batches);
  }

  // A model that is still the old policy when it meets the batch needs no pass ahead of that.
  void SetOldLogProbs(Training& training, Batch& batch, bool model_will_move) const {
    if (!training.needs().old_policy) return;
    const at::Tensor from_rows = ForEachToken(batch, old_key_);
    const at::Tensor missing = from_rows.isnan();
    if (missing.all().item<bool>() && !model_will_move) return;
    batch.old_log_prob = missing.any().item<bool>()
                             ? at::where(missing, training.LogProbs(batch), from_rows)
                             : from_rows;
  }

  Metrics WithRewards(Metrics metrics, const Batch& batch) const {
    if (!given())
      metrics.Set("mean_reward", batch.columns.at(rewards_key_).values.mean().item<double>());
    return metrics;
  }

  int64_t mini_batches_;
  int64_t inner_epochs_;
  std::string source_;
  double eps_;
  bool whitens_;
  std::string rewards_key_;
  std::string advantages_key_;
  std::string old_key_;
  std::vector<Batch> round_;
  State restored_;  // For the round that a checkpoint fell in.
};
KEEL_REGISTER(Trainer, "policy", Policy, "Updates a policy on a prompt with a group of rollouts");

}  // namespace
}  // namespace keel
