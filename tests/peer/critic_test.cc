// GAE and the clipped value loss, against verl. critic.py records the expected values.

#include "framework/core/config/config.h"
#include "framework/training/objective/objective.h"
#include "tests/support/jobs.h"
#include "trainers/advantages.h"

namespace keel {
namespace {

TEST(CriticTest, AdvantagesReturnsAndTheValueLossAreVerls) {
  const Json expected = Must(ReadJsonObject("tests/data/critic/expected.json"));
  const auto tensor = [](const Json& list) {
    return at::tensor(list.get<std::vector<double>>(), at::kDouble);
  };
  const Ids ids(16, 7);
  Example example = {.prompt = TokenSpan(ids).first(1)};
  for (const size_t length : expected["lengths"])
    example.responses.push_back(TokenSpan(ids).first(length));
  const Dataset data = DatasetOf({example});

  for (const Json& each : expected["cases"]) {
    Config config;
    Apply("trainer.advantages=gae loss.name=value loss.clip=" + each["clip"].dump(), config);
    std::vector<Batch> round = {FirstRows(data, 1)};
    Batch& batch = round[0];
    const at::Tensor old_values = tensor(expected["old_values"]);
    const GaeResult gae =
        Gae(batch, tensor(expected["rewards"]), old_values, each["gamma"], each["lambda"]);
    batch.advantage = gae.advantages;
    Options trainer = config.Section("trainer");
    AdvantageRule(trainer, "gae", "").Whiten(round);
    EXPECT_TRUE(Close(gae.returns, tensor(each["returns"])));
    // verl adds 1e-8 to the count of tokens when it takes a mean.
    EXPECT_TRUE(at::allclose(batch.advantage, tensor(each["advantages"]), 0, 1e-8));

    batch.columns = {{"returns", {Per::kToken, gae.returns}},
                     {"old_values", {Per::kToken, old_values}}};
    const LossSum loss = Must(LossSum::Read(config.Section("loss")));
    const Objective objective = Objective::Of(loss, batch);
    const ScoredTokens tokens = ScoredTokens::Of(batch, WholeExamples(batch));
    LossPass pass(loss, tokens, {{Score::kScalar, tensor(expected["values"])}}, objective.record);
    const at::Tensor total = objective.Share(pass, /*is_first_rank=*/true);
    EXPECT_NEAR(total.item<double>(), each["loss"], 1e-8);
    EXPECT_NEAR(pass.terms()[1].values.value.mean().item<double>(), each["clip_fraction"], 1e-6);
    EXPECT_TRUE(
        at::allclose(pass.Backward(total).at(Score::kScalar), tensor(each["gradient"]), 0, 1e-8));
  }
}

}  // namespace
}  // namespace keel
