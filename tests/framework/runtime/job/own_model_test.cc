// A run that is extended with its own final model as an input.

#include "tests/support/runs.h"

namespace keel {
namespace {

// It opens the reference model at every step, and so after the run has moved its final model.
class AsksForTheReferenceLate : public Trainer {
 public:
  Responses responses() const override { return Responses::kPair; }
  bool gives_reference_log_probs() const override { return true; }

  absl::StatusOr<Metrics> Step(Training& training, int64_t step) override {
    Batch batch = training.DataBatch(step);
    KEEL_ASSIGN_OR_RETURN(batch.reference_log_prob, training.ReferenceLogProbs(batch));
    return training.Train(batch);
  }
};
KEEL_REGISTER(Trainer, "test_late_reference", AsksForTheReferenceLate, "");

struct OwnModelCase {
  const char* trainer;
  const char* key;
  const char* below_run;
};

TEST(OwnModelTest, AnInterruptedExtensionResumesAndEndsAsWithACopyOfTheModel) {
  for (const OwnModelCase& each : {OwnModelCase{"preference", "reference.path", ""},
                                   OwnModelCase{"test_late_reference", "reference.path", "/model"},
                                   OwnModelCase{"preference", "model.path", "/"}}) {
    SCOPED_TRACE(absl::StrCat(each.key, "=RUN", each.below_run));
    const TinyJob job(
        RaggedRows(8, 1),
        absl::StrCat("loss.name=dpo trainer.global_batch=3 trainer.name=", each.trainer));
    const auto extension = [&](const std::string& model) {
      return absl::StrCat("trainer.steps=4 checkpoint.allow_changes=[model,reference] ", each.key,
                          "=", model);
    };
    const TinyRun expected(job);
    const TestFolder copy;
    Must(expected.Train());
    fs::copy(expected.path() / "model", copy.path());
    Must(expected.Train(extension(copy.path().string())));

    const TinyRun run(job);
    const std::string command = extension(run.path().string() + each.below_run);
    Must(run.Train());
    run.TrainThrough(2, command);
    Must(run.Train(command));
    Must(run.Train(command));  // The run has finished, so this changes nothing.
    EXPECT_EQ(NumbersOf(run.log()), NumbersOf(expected.log()));
    EXPECT_TRUE(Identical(run.weights(), expected.weights()));
  }
}

}  // namespace
}  // namespace keel
