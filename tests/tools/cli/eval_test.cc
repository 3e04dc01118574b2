// `keel eval` on a run's model gives the numbers that the run itself logged.

#include <cmath>

#include "tests/support/host/command.h"
#include "tests/support/host/rows.h"

namespace keel {
namespace {

using testing::HasSubstr;

class EvalOfRunTest : public CommandTest {
 protected:
  void TrainDpo(const std::string& more) const {
    MustKeel("train job.toml run.dir=dpo loss.name=dpo data.eval=rows.jsonl trainer.steps=2 " +
             more);
  }

  double EvaluatedLoss(const std::string& arguments) const {
    const fs::path printed = folder_.Write("printed.jsonl", MustKeel("eval " + arguments));
    return Must(ReadMetrics(printed)).at(0).At("eval/loss");
  }

  // A model that is its own reference has the loss log 2, so the logged one must differ from that.
  double LoggedLoss(size_t step) const {
    const double loss = MetricsOf("dpo").at(step - 1).At("eval/loss");
    EXPECT_GT(std::abs(loss - std::log(2.0)), 1e-3);
    return loss;
  }

  void ExpectRefused(const std::string& command, const std::string& message) const {
    const Finished finished = Keel(command);
    EXPECT_EQ(finished.status, 2) << command;
    EXPECT_THAT(finished.err, HasSubstr(message));
  }
};

TEST_F(EvalOfRunTest, RandomInitialWeightsAreTheReferenceOfTheModelAndItsCheckpoints) {
  TrainDpo("run.seed=5 checkpoint.every=1 trainer.eval_every=1");
  EXPECT_NEAR(EvaluatedLoss("dpo/config.toml model.path=dpo"), LoggedLoss(2), 1e-10);
  EXPECT_NEAR(EvaluatedLoss("dpo"), LoggedLoss(2), 1e-10);
  EXPECT_NEAR(EvaluatedLoss("dpo/checkpoints/step-000001 parallel.tp=2"), LoggedLoss(1), 1e-10);
  // This config has another seed than the run.
  EXPECT_NEAR(
      EvaluatedLoss(
          "job.toml loss.name=dpo data.eval=rows.jsonl model.path=dpo/checkpoints/step-000001"),
      LoggedLoss(1), 1e-10);
  EXPECT_NEAR(EvaluatedLoss("dpo reference.path=dpo"), std::log(2.0), 1e-10);

  ExpectRefused("train dpo/config.toml reference.path=dpo/checkpoints/step-000001", "would delete");
  folder_.Write("dpo/checkpoints/step-000001/shard-00000.safetensors", "cut");
  ExpectRefused("eval dpo/checkpoints/step-000001", "were written");
  ExpectRefused("eval tmp", "is not a run folder");
}

TEST_F(EvalOfRunTest, AReferenceThatHasChangedOrGoneIsRefused) {
  MustKeel("train job.toml run.dir=sft");
  TrainDpo("model.path=sft");
  EXPECT_NEAR(EvaluatedLoss("dpo"), LoggedLoss(2), 1e-10);
  EXPECT_THAT(Keel("eval dpo model.path=sft").err, HasSubstr("is compared with itself"));

  MustKeel("train job.toml run.dir=sft trainer.steps=2");
  ExpectRefused("eval dpo", "other weights");
  fs::remove_all(folder_ / "sft");
  ExpectRefused("eval dpo", "reference.path is needed");
}

TEST_F(EvalOfRunTest, ARunThatWasExtendedAgainstItselfIsComparedWithItsEarlierModel) {
  TrainDpo("");
  TrainDpo("trainer.steps=3 reference.path=dpo checkpoint.allow_changes=reference");
  EXPECT_NEAR(EvaluatedLoss("dpo"), LoggedLoss(3), 1e-10);
}

}  // namespace
}  // namespace keel
