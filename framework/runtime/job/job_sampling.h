// Implements Sampling on top of a job and the model that it runs.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "framework/core/base/ordered_json.h"
#include "framework/runtime/job/job.h"

namespace keel {

// The label of the draws of an evaluation and of `keel generate`. It is the same at every step, so
// that evaluations differ only through the model.
inline constexpr std::string_view kEvaluationLabel = "evaluation";

class JobSampling : public Sampling {
 public:
  // `job` and `model` must outlive this object. `evaluating` receives each evaluation's progress.
  JobSampling(const Job& job, ModelRunner& model, Progress evaluating)
      : job_(job), model_(model), evaluating_(std::move(evaluating)) {}
  JobSampling(const JobSampling&) = delete;
  JobSampling& operator=(const JobSampling&) = delete;
  ~JobSampling() override;

  // Starts the rewards. Call this before anything else.
  absl::Status Start() { return job_.settings.reward.Start(model_.state(), job_.settings.engine); }

  const SampleOptions& options() const override { return job_.settings.sample.for_training; }
  absl::StatusOr<RolloutGroups> Sample(const Batch& prompts, const SampleOptions& options,
                                       std::string_view label) override {
    return SampleWith(prompts, options, label, nullptr);
  }
  absl::StatusOr<std::string> Decode(TokenSpan ids) override;
  bool has_reward() const override { return !job_.settings.reward.empty(); }
  absl::Status SetRewards(RolloutGroups& groups) override;
  Metrics Measure(const RolloutGroups& groups) const override;
  absl::Status Log(const RolloutGroups& groups) override;
  absl::StatusOr<RolloutGroups> EvaluationRollouts() override;

  absl::StatusOr<RolloutGroups> SampleWith(const Batch& prompts, const SampleOptions& options,
                                           std::string_view label, const Progress& progress);

  // Returns a group as a row of a rollouts file. The group must have come from this object.
  OrderedJson AsRow(const RolloutGroup& group) const;

  // Samples are logged under `step`. Before the first call of this, none are logged.
  void BeginStep(int64_t step) { step_ = step; }
  // Logs the evaluation's rollouts and returns their metrics. There are none if the job does not
  // evaluate by sampling.
  absl::StatusOr<Metrics> FinishEvaluation();

  struct Effort {
    int64_t tokens = 0;
    double seconds = 0;
  };
  // Returns the tokens that were sampled since the last call, and the time that this took.
  Effort TakeEffort() { return std::exchange(effort_, {}); }

 private:
  // Loads the tokenizer and the end tokens at its first call. A job that is not known to sample may
  // still have a trainer that does.
  absl::Status LoadVocabulary();
  std::optional<std::string> TextOf(TokenSpan ids) const;
  std::optional<std::string> TextOf(const Rollout& rollout) const;
  absl::Status Write(std::span<const RolloutGroup> groups, std::string_view split) const;

  const Job& job_;
  ModelRunner& model_;
  Progress evaluating_;
  bool has_vocabulary_ = false;
  std::shared_ptr<const Tokenizer> tokenizer_;  // It is null if the job has none.
  // SentencePiece puts a space before a text, and decoding takes it off again, as in transformers.
  bool prepends_space_ = false;
  std::set<TokenId> end_tokens_;
  std::optional<int64_t> step_;
  std::optional<RolloutGroups> evaluated_;
  Effort effort_;
};

}  // namespace keel
