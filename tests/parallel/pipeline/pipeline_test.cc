#include <set>

#include "framework/training/engine/chunks.h"
#include "tests/support/jobs.h"
#include "tests/support/ranks.h"

namespace keel {
namespace {

using testing::ElementsAre;

// Passes on the micro-batch's number and how many chunks it has been through, and keeps a record.
class ScriptedStage : public Stage {
 public:
  ScriptedStage(Group pipeline, int64_t micro_batches, int chunks)
      : pipeline_(std::move(pipeline)), micro_batches_(micro_batches), chunks_(chunks) {}

  const Group& pipeline() const override { return pipeline_; }
  int64_t micro_batches() const override { return micro_batches_; }
  bool trains() const override { return true; }

  at::Tensor Forward(Slot slot, const at::Tensor& activation) override {
    EXPECT_TRUE(alive_.insert(slot).second);
    most_alive = std::max(most_alive, alive_.size());
    absl::StrAppend(&order, "F", slot.micro_batch);
    return Step(slot, activation, slot.chunk);
  }
  at::Tensor Backward(Slot slot, const at::Tensor& gradient) override {
    EXPECT_EQ(alive_.erase(slot), 1);
    absl::StrAppend(&order, "B", slot.micro_batch);
    ++finished;
    return Step(slot, gradient, chunks_ - 1 - slot.chunk);
  }
  // Each micro-batch has a length of its own.
  at::Tensor EmptyActivation(int64_t micro_batch) override { return at::empty({micro_batch + 1}); }
  at::Tensor EmptyGradient(int64_t micro_batch) override { return EmptyActivation(micro_batch); }

  std::string order;
  size_t most_alive = 0;
  int64_t finished = 0;

 private:
  at::Tensor Step(Slot slot, const at::Tensor& input, int chunks_behind) {
    const at::Tensor expected =
        EmptyActivation(slot.micro_batch).fill_(100 * slot.micro_batch + chunks_behind);
    EXPECT_TRUE(chunks_behind == 0 ? !input.defined() : input.equal(expected));
    return expected + 1;
  }

  Group pipeline_;
  int64_t micro_batches_;
  int chunks_;
  std::set<Slot> alive_;
};

std::unique_ptr<Schedule> Make(int chunks_per_stage) {
  Config config;
  Apply(absl::StrCat("chunks_per_stage=", chunks_per_stage), config);
  return Must(Registry<Schedule>::Make(chunks_per_stage == 1 ? "1f1b" : "interleaved",
                                       config.Section("parallel")));
}

TEST(PipelineTest, StagesAlternateOnceThePipelineIsFull) {
  OnRanks(Along(&Axes::pp, 3), [](const ParallelState& state) {
    ScriptedStage stage(state.pp, 4, 3);
    Make(1)->Run(stage);
    const std::array orders = {"F0F1F2B0F3B1B2B3", "F0F1B0F2B1F3B2B3", "F0B0F1B1F2B2F3B3"};
    EXPECT_EQ(stage.order, orders[state.place.pp]);
  });
}

TEST(PipelineTest, AnyNumberOfMicroBatchesGetsThroughWithFewAlive) {
  for (const int stages : {1, 2, 3, 4}) {
    OnRanks(Along(&Axes::pp, stages), [&](const ParallelState& state) {
      for (const int chunks : {1, 2, 3}) {
        for (const int micro_batches : {1, 2, 3, 5, 8, 31}) {
          ScriptedStage stage(state.pp, micro_batches, stages * chunks);
          Make(chunks)->Run(stage);
          EXPECT_EQ(stage.finished, micro_batches * chunks);
          EXPECT_LE(stage.most_alive, stages * (chunks + 1));
        }
      }
    });
  }
}

TEST(PipelineTest, TheLastChunkGetsFewerLayersForItsHead) {
  // SmolLM2-135M, whose head weighs as much as 8 layers.
  const ModelShape shape = {49152, 576, 1536, 30, 9, 3, 64};
  EXPECT_THAT(LayersOfChunks(shape, 2, {}), ElementsAre(19, 11));
  // The head is worth 8 layers, and so 2 if a quarter of the tokens are scored.
  EXPECT_THAT(LayersOfChunks(shape, 2, {}, 0.25), ElementsAre(16, 14));
  EXPECT_THAT(LayersOfChunks(shape, 8, {}), ElementsAre(4, 4, 4, 4, 4, 4, 5, 1));
  EXPECT_THAT(LayersOfChunks(shape, 2, {1, 29}), ElementsAre(1, 29));
}

TEST(PipelineTest, UnevenStagesInterleavingAndFewerMicroBatchesThanStages) {
  TinyJob job(RaggedRows(5, 1),
              "loss.name=dpo model.num_hidden_layers=7 model.tie_word_embeddings=true");
  ExpectAsOnOneRank(
      job.WithEvaluation(),
      {"pp=4", "pp=3 chunk_layers=[1,5,1] budget=1", "pp=3 schedule=interleaved budget=1",
       "pp=2 schedule=interleaved chunks_per_stage=3 dp=2 zero=3 budget=30",
       "schedule=interleaved budget=30"});
}

TEST(PipelineTest, AnotherModelAsTheReferenceGoesThroughToo) {
  Config config = Must(Config::Load("tests/data/peer/dpo.toml"));
  Apply("run.dtype=float64 trainer.steps=1 reference.path=tests/data/peer/untied", config);
  const Outcome alone = Must(TryRun(config));
  Apply("pp=2 budget=40", config);
  const Outcome staged = Must(TryRun(config));
  EXPECT_GT(std::abs(alone["margin"]), 0.01);
  EXPECT_NEAR(staged["margin"], alone["margin"], 1e-12);
  EXPECT_TRUE(Close(staged.gradients, alone.gradients));
}

}  // namespace
}  // namespace keel
