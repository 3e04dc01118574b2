// data.added_tokens, for a model whose embeddings have no room for them.

#include "framework/runtime/weights/safetensors.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

// The model has 300 ids, as many as its tokenizer, so the new tokens get 300 and 301.
TinyJob JobWithTwoNewTokens() {
  return TinyJob(R"({"prompt": "a<x>", "chosen": "b<y>", "rejected": "c"}
             {"prompt": "d", "chosen": "e", "rejected": "<x><y>"})",
                 "loss.name=dpo");
}

Config ConfigOf(const TinyJob& job) {
  Config config = job.config();
  config.Erase("model");
  Apply(R"(model.path=tests/data/peer/untied data.tokenizer=tests/data/peer/tied )"
        R"(data.added_tokens=["<x>","<y>"])",
        config);
  return config;
}

TEST(GrownWeightsTest, NewRowsAreTheMeanOfTheOldAndTheRestIsUnchanged) {
  const Job job = Must(Job::Load(ConfigOf(JobWithTwoNewTokens()), Purpose::kPlan));
  const ModelSource original = Must(ModelSource::Open("tests/data/peer/untied"));
  const WeightSource old_weights = Must(original.OpenWeights(0));
  const WeightSource new_weights = Must(job.model.OpenWeights(0));
  const Model old_model = original.architecture()->Build({});
  const Model new_model = job.model.architecture()->Build({});
  int grown = 0;
  for (size_t i = 0; i < old_model.parameters().size(); ++i) {
    const at::Tensor before = old_weights(old_model.parameters()[i]).to(at::kFloat);
    const at::Tensor after = new_weights(new_model.parameters()[i]).to(at::kFloat);
    EXPECT_TRUE(after.narrow(0, 0, before.size(0)).equal(before));
    if (after.size(0) == before.size(0)) continue;
    ++grown;
    ASSERT_EQ(after.size(0), 302);
    // The weights are stored in 16 bits.
    EXPECT_TRUE(after.narrow(0, 300, 2).allclose(before.mean(0).expand({2, -1}), 1e-2, 1e-7));
  }
  EXPECT_EQ(grown, 2);  // The embedding table and the head.
}

TEST(GrownWeightsTest, TheReferenceGrowsAlikeAndTheLayoutChangesNothing) {
  const TinyJob job = JobWithTwoNewTokens();
  Config config = ConfigOf(job);
  Apply("reference.path=tests/data/peer/untied", config);
  const Outcome alone = Must(TryRun(config));
  EXPECT_NEAR(alone["loss"], std::log(2), 1e-12);
  Apply("tp=2 pp=2", config);
  EXPECT_TRUE(Close(Must(TryRun(config)).gradients, alone.gradients));
}

}  // namespace
}  // namespace keel
