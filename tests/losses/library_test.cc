// Every registered loss, and options that take other paths, through the checks that plugins get.

#include <sstream>

#include <absl/strings/str_split.h>

#include "framework/runtime/job/thread_ranks.h"
#include "framework/runtime/verify/loss_checks.h"
#include "framework/runtime/verify/verify.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

using testing::HasSubstr;

std::vector<std::string> BuiltInLosses() {
  std::vector<std::string> names = Registry<Loss>::Names();
  std::erase_if(names, [](const std::string& name) { return name.starts_with("test_"); });
  return names;
}

// A name, and then overrides.
std::vector<std::string> Cases() {
  std::vector<std::string> cases = BuiltInLosses();
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): long cases are wrapped.
  cases.insert(cases.end(),
               {"cross_entropy loss.label_smoothing=0.1 loss.z_loss=0.01 loss.token_weight_key=a "
                "loss.row_weight_key=b loss.report_entropy=true",
                "distill loss.divergence=reverse_kl loss.temperature=2",
                "distill loss.divergence=jsd loss.beta=0.3 loss.average=sequence_means",
                "ppo loss.dual_clip=2 loss.entropy_bonus=0.1 loss.kl_coefficient=0.2 "
                "loss.kl_estimator=abs trainer.advantages=given trainer.whiten=true",
                "grpo loss.kl_coefficient=0.2 loss.average=constant_length loss.average_length=9 "
                "trainer.advantages=centered trainer.mini_batches=1 trainer.inner_epochs=2",
                "gspo loss.clip_low=0.1 loss.clip_high=0.1 loss.entropy_bonus=0.1",
                "dpo loss.label_smoothing=0.1 trainer.cache_reference=true",
                "reward loss.margin_key=m loss.center_coefficient=0.1",
                "[dpo,cross_entropy] loss.cross_entropy.coefficient=0.5",
                "[simpo,distill,other] loss.distill.on=both loss.other.name=distill "
                "loss.other.divergence=jsd loss.other.on=rejected",
                "grpo loss.top_entropy_quantile=0.4 loss.importance=sequence_truncate",
                "[aot,distill] loss.aot.ld_alpha=0.5", "[grpo,cross_entropy]", "test_greedy",
                "test_listwise"});
  // NOLINTEND(bugprone-suspicious-missing-comma)
  return cases;
}

class LibraryTest : public testing::TestWithParam<std::string> {
 protected:
  static LossUnderTest TheLoss() {
    const std::vector<std::string> words = absl::StrSplit(GetParam(), ' ');
    return {words[0], {words.begin() + 1, words.end()}};
  }
};

TEST_P(LibraryTest, HasTheSameNumbersOnEveryLayout) {
  EXPECT_EQ(CheckLossOnLayouts(TheLoss()), absl::OkStatus());
}

TEST_P(LibraryTest, HasTheGradientOfItsValue) {
  EXPECT_EQ(CheckLossGradient(TheLoss()), absl::OkStatus());
}

INSTANTIATE_TEST_SUITE_P(Losses, LibraryTest, testing::ValuesIn(Cases()), [](const auto& info) {
  std::string name = info.param.substr(0, info.param.find(' '));
  std::erase_if(name, [](char c) { return c == '[' || c == ']'; });
  std::ranges::replace(name, ',', '_');
  return absl::StrCat(name, "_", info.index);
});

TEST(LibraryFilesTest, EachLossHasARecipeAndAFormula) {
  const std::string manual = Must(ReadFile("docs/losses.md"));
  for (const std::string& name : BuiltInLosses()) {
    EXPECT_THAT(manual, HasSubstr("| `" + name + "` |"));
    Config recipe = Must(Config::Load("configs/losses/" + name + ".toml"));
    EXPECT_EQ(Must(Settings::Read(recipe)).engine.loss.members().back().name, name);
  }
}

TEST(ShrunkLossTest, KeepsATeacherThatDiffersAndTheRowsNumbers) {
  const TinyJob job(
      RaggedRollouts(4),
      "loss.name=[grpo,distill] reference.path=tests/data/losses/reference trainer.steps=2");
  std::vector<double> divergences;
  const auto launch = [&](Task task, const Job& small) {
    absl::Status status = LaunchThreads(task, small);
    divergences.push_back(
        Must(ReadMetrics(small.settings.run.dir / kMetricsFile))[0].At("distill/divergence"));
    return status;
  };
  std::ostringstream table;
  EXPECT_EQ(Verify(job.config(), {.layouts = {"sp=2"}, .shrink = true}, launch, table),
            absl::OkStatus());
  EXPECT_THAT(divergences, testing::ElementsAre(testing::Gt(0.1), testing::Gt(0.1)));
}

// Each fault is one that the start-up check cannot see.
class Subtle : public TokenLoss {
 public:
  explicit Subtle(Options& options)
      : fault_(options.Choice("fault", {"detaches", "pretends", "reads_rounding"}, "")) {}

  Needs needs() const override { return {.reference = true}; }
  bool stops_gradient() const override { return fault_ == "pretends"; }

  void Compute(const TokenScores& in, Terms& out) const override {
    const at::Tensor x = in.log_prob();
    out.Minimize("x", PerToken(x * (fault_ == "detaches" ? x.detach() : x)));
    // The last bits of a score depend on the order of its sums.
    if (fault_ == "reads_rounding") out.Report("noise", PerToken((x * 1e15).remainder(2)));
  }

 private:
  std::string fault_;
};
KEEL_REGISTER_LOSS("test_subtle", Subtle);

TEST(LossChecksTest, CanFail) {
  EXPECT_THAT(CheckLossGradient({"test_subtle", {"loss.fault=detaches"}}).message(),
              HasSubstr("\"test_subtle\" has a wrong gradient"));
  EXPECT_THAT(CheckLossGradient({"test_subtle", {"loss.fault=pretends"}}).message(),
              HasSubstr("declares stops_gradient()"));
  EXPECT_THAT(CheckLossOnLayouts({"test_subtle", {"loss.fault=reads_rounding"}}).message(),
              HasSubstr("changes the numbers: at step 1, noise is"));
}

}  // namespace
}  // namespace keel
