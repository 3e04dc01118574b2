// Online reinforcement learning and on-policy distillation. Each round samples responses from the
// model, scores them, and then trains on them.

#include "framework/input/data/rows/numbers.h"
#include "trainers/dynamic_sampling.h"
#include "trainers/rollout_batch.h"
#include "trainers/rounds.h"

namespace keel {
namespace {

class Online : public Trainer {
 public:
  explicit Online(Options& options)
      : rounds_(options),
        rule_(options, "gae", "generalised advantage estimation from the critic of the loss value"),
        gamma_(options.Fraction("gamma", 1, "The discount for each token when advantages = gae")),
        lambda_(options.Fraction("lambda", 1,
                                 "The lambda of GAE: 1 uses the response's reward, and lower "
                                 "values rely more on the critic")),
        masks_truncated_(options.Bool("mask_truncated", false,
                                      "Leaves responses that were cut off out of the loss. Their "
                                      "rewards still count toward their group's advantages")),
        resamples_(options.Bool(
            "dynamic_sampling", false,
            "Replaces each group whose rewards are all equal with a group for another prompt")),
        resample_tries_(options.Int("max_resamples", 8, {.min = 1, .max = 1000},
                                    "How many times dynamic sampling tries to replace a group")) {}

  Responses responses() const override { return Responses::kGroup; }
  bool takes_prompts() const override { return true; }
  bool is_default() const override { return true; }
  int64_t batches_per_sampling() const override { return rounds_.mini_batches; }
  int64_t steps_per_batch() const override { return rounds_.inner_epochs; }

  absl::Status Start(Training& training) override {
    for (const NumberColumn& column : training.needs().columns) {
      const bool from_critic = column.key == kReturnsColumn || column.key == kOldValuesColumn;
      if (from_critic && !has_critic())
        return InputError("the loss trains a critic; set trainer.advantages = \"gae\"");
      if (!from_critic && column.key != kRewardsColumn) row_columns_.push_back(column);
    }
    KEEL_RETURN_IF_ERROR(CheckSettings(training));
    for (const Dataset* prompts : {&training.train_data(), &training.eval_data()}) {
      for (int64_t row = 0; !row_columns_.empty() && row < prompts->size(); ++row) {
        for (const NumberColumn& column : row_columns_) {
          KEEL_RETURN_IF_ERROR(WithContext(NumberInRow((*prompts)[row].row, column).status(),
                                           absl::StrCat("row ", row + 1)));
        }
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    const Rounds::Place place = rounds_.Locate(step, training.batches_per_epoch());
    const bool samples = place.done == 0 || round_.empty();
    if (samples) {
      KEEL_RETURN_IF_ERROR(SampleRound(training, place));
    }
    if (samples || batches_.empty()) {
      KEEL_ASSIGN_OR_RETURN(batches_, Prepare(training, round_, storage_));
    }
    const int64_t index = place.done % std::ssize(batches_);
    Batch batch = batches_[index];
    const std::optional<double> gap = SamplerGap(batch);
    if (!samples) batch.sampler_log_prob.reset();

    Metrics metrics = training.Train(batch);
    if (metrics.entries().empty()) return metrics;
    if (gap && !samples) metrics.Set("perf/sampler_gap", *gap);
    Metrics sampled = training.sampling().Measure(round_[index].drawn);
    if (resamples_) sampled.Set("resampled_groups", static_cast<double>(round_[index].resampled));
    for (const auto& [key, value] : sampled.entries()) {
      if (!metrics.Find(key)) continue;
      return InputError("the loss must rename its term ", Quoted(key),
                        ", because the online trainer logs that key");
    }
    metrics.SetAll(sampled);
    return metrics;
  }

  absl::StatusOr<Metrics> Evaluate(Training& training) override {
    std::vector<SampledBatch> all(1);
    KEEL_ASSIGN_OR_RETURN(all[0].trained, training.sampling().EvaluationRollouts());
    std::vector<Dataset> storage;
    KEEL_ASSIGN_OR_RETURN(const std::vector<Batch> batches,
                          Prepare(training, all, storage, /*trains=*/false));
    return training.Evaluate(batches[0]);
  }

  // A round that has steps left cannot be sampled again, since the model has changed.
  absl::StatusOr<State> Checkpoint(Training& training, int64_t step) override {
    const bool has_ended = rounds_.Locate(step + 1, training.batches_per_epoch()).done == 0;
    return has_ended ? State() : SaveRound(round_);
  }

  absl::Status Restore(Training& training, int64_t /*step*/, const State& state) override {
    round_ = RestoreRound(state, training.train_data());
    return absl::OkStatus();
  }

 private:
  bool has_critic() const { return rule_.method == "gae"; }

  absl::Status CheckSettings(Training& training) const {
    const Sampling& sampling = training.sampling();
    const bool has_policy_loss = training.needs().responses == Responses::kGroup;
    if ((has_policy_loss || resamples_) && !sampling.has_reward())
      return InputError("the online trainer needs a reward for this job; set reward.name");
    if (has_critic() && training.needs().scalar_head != ScalarHead::kBeforeToken) {
      return InputError(
          "trainer.advantages = \"gae\" needs a critic; add the loss that trains one, ",
          R"(as in loss.name = ["ppo", "value"])");
    }
    const bool compares = resamples_ || (has_policy_loss && !has_critic());
    const SampleOptions& options = sampling.options();
    if (compares && training.train_data().size() > 0 &&
        (options.responses < 2 || options.temperature == 0)) {
      return InputError(
          "the responses to a prompt are compared with each other, so sample.responses ",
          "must be at least 2 and sample.temperature above 0");
    }
    return absl::OkStatus();
  }

  // All of a round's prompts are sampled in one call, which keeps the sampler's batch full.
  absl::Status SampleRound(Training& training, const Rounds::Place& place) {
    Sampling& sampling = training.sampling();
    std::vector<int64_t> rows;
    std::vector<int64_t> batch_of_row;
    for (int64_t i = 0; i < place.batches; ++i) {
      const Batch prompts = training.DataBatch(place.first_batch + i);
      rows.insert(rows.end(), prompts.rows().begin(), prompts.rows().end());
      batch_of_row.resize(rows.size(), i);
    }
    KEEL_ASSIGN_OR_RETURN(RolloutGroups groups,
                          sampling.Sample({training.train_data(), rows}, sampling.options(),
                                          absl::StrCat("batch ", place.first_batch)));
    KEEL_RETURN_IF_ERROR(sampling.SetRewards(groups));
    round_.assign(place.batches, {});
    for (size_t i = 0; i < groups.size(); ++i) round_[batch_of_row[i]].drawn.push_back(groups[i]);
    for (SampledBatch& batch : round_) batch.trained = batch.drawn;
    if (resamples_)
      KEEL_RETURN_IF_ERROR(
          ReplaceEqualGroups(training, place.first_batch, resample_tries_, round_));

    groups.clear();
    for (const SampledBatch& batch : round_)
      groups.insert(groups.end(), batch.trained.begin(), batch.trained.end());
    return sampling.Log(groups);
  }

  // Returns the round's batches, whose examples go into `storage`. It adds to `round` the model's
  // outputs that they need, unless those came from a checkpoint.
  absl::StatusOr<std::vector<Batch>> Prepare(Training& training, std::vector<SampledBatch>& round,
                                             std::vector<Dataset>& storage,
                                             bool trains = true) const {
    const Sampling& sampling = training.sampling();
    const Needs& needs = training.needs();
    const RolloutBatchRules rules = {rule_, row_columns_, sampling.has_reward(), masks_truncated_};
    storage.resize(round.size());
    std::vector<Batch> batches;
    for (int64_t i = 0; SampledBatch& sampled : round) {
      KEEL_ASSIGN_OR_RETURN(Batch batch, BatchOfRollouts(sampled.trained, rules, storage[i]));
      // Distillation has a temperature of its own, for both of its models.
      const double temperature = sampling.options().scoring_temperature();
      if (needs.responses == Responses::kGroup) batch.temperature = temperature;
      if (!trains || batch.temperature != temperature) batch.sampler_log_prob.reset();
      if (trains && needs.old_policy && rounds_.IsOffPolicy(i) && !sampled.old_log_prob.defined())
        sampled.old_log_prob = training.LogProbs(batch);
      batch.old_log_prob = sampled.old_log_prob;
      if (has_critic()) {
        if (!sampled.old_values.defined()) sampled.old_values = training.Scalars(batch);
        SetGae(sampled.old_values, batch);
      }
      batches.push_back(std::move(batch));
      ++i;
    }
    rule_.Whiten(batches);
    return batches;
  }

  void SetGae(const at::Tensor& values, Batch& batch) const {
    const at::Tensor& rewards = batch.columns.find(kRewardsColumn)->second.values;
    const auto [advantages, returns] = Gae(batch, rewards, values, gamma_, lambda_);
    batch.advantage = advantages;
    batch.columns[std::string(kReturnsColumn)] = {Per::kToken, returns};
    batch.columns[std::string(kOldValuesColumn)] = {Per::kToken, values};
  }

  // The engine measures the gap in a round's first step. After that, the old policy stands in.
  static std::optional<double> SamplerGap(const Batch& batch) {
    if (!batch.old_log_prob.defined() || !batch.sampler_log_prob.defined()) return std::nullopt;
    return (batch.old_log_prob - batch.sampler_log_prob).abs().max().item<double>();
  }

  Rounds rounds_;
  AdvantageRule rule_;
  double gamma_;
  double lambda_;
  bool masks_truncated_;
  bool resamples_;
  int64_t resample_tries_;
  std::vector<NumberColumn> row_columns_;

  std::vector<SampledBatch> round_;
  std::vector<Dataset> storage_;
  std::vector<Batch> batches_;  // Made from round_, with their examples in storage_.
};
KEEL_REGISTER(Trainer, "online", Online,
              "Samples responses to prompts, scores them, and trains on them");

}  // namespace
}  // namespace keel
