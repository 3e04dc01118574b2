// Preference tuning: each row is a prompt with a chosen and a rejected response.

#include <algorithm>
#include <optional>

#include "framework/runtime/job/trainer.h"
#include "trainers/cached_reference.h"

namespace keel {
namespace {

class Preference : public Trainer {
 public:
  explicit Preference(Options& options)
      : caches_(options.Bool("cache_reference", false,
                             "Computes the reference model's log-probabilities once, caches them "
                             "in run.cache_dir, and frees the reference model")) {}

  Responses responses() const override { return Responses::kPair; }
  bool is_default() const override { return true; }

  bool gives_reference_log_probs() const override { return caches_; }

  std::vector<std::string> Notes(const Dataset& examples) const override {
    int64_t ties = 0;
    for (int64_t i = 0; i < examples.size(); ++i) {
      const Example pair = examples[i];
      if (std::ranges::equal(pair.responses[0], pair.responses[1])) ++ties;
    }
    if (ties == 0) return {};
    return {absl::StrCat("in ", Counted(ties, "pair"),
                         ", the two responses are the same tokens, and teach no preference")};
  }

  absl::Status Start(Training& training) override {
    if (!caches_) return absl::OkStatus();
    if (!training.needs().reference) {
      training.Note("the loss has no use for trainer.cache_reference");
      return absl::OkStatus();
    }
    KEEL_ASSIGN_OR_RETURN(
        train_, CachedReference::Get(
                    training, FirstRows(training.train_data(), training.train_data().size())));
    KEEL_ASSIGN_OR_RETURN(eval_, CachedReference::Get(training, training.EvaluationBatch()));
    return absl::OkStatus();
  }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    Batch batch = training.DataBatch(step);
    if (train_) batch.reference_log_prob = train_->Of(batch);
    return training.Train(batch);
  }

  absl::StatusOr<Metrics> Evaluate(Training& training) override {
    Batch batch = training.EvaluationBatch();
    if (eval_) batch.reference_log_prob = eval_->Of(batch);
    return training.Evaluate(batch);
  }

 private:
  bool caches_;
  std::optional<CachedReference> train_;
  std::optional<CachedReference> eval_;
};
KEEL_REGISTER(Trainer, "preference", Preference,
              "Trains on a prompt with a chosen and a rejected response");

}  // namespace
}  // namespace keel
