// The sizes that a job on a GPU gets when its config names none.

#include <nlohmann/json.hpp>

#include "framework/runtime/job/sizing.h"
#include "tests/support/runs.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kQwenHalfBillion =
    "run.device=test_mirror run.dtype=bfloat16 model.name=qwen2 model.hidden_size=896 "
    "model.intermediate_size=4864 model.num_attention_heads=14 model.num_key_value_heads=2 "
    "model.head_dim=64 model.num_hidden_layers=24 model.vocab_size=151936 "
    "model.tie_word_embeddings=true ";

class BatchSizesTest : public testing::Test {
 protected:
  Job Load(const std::string& settings) const {
    return Must(Job::Load(tiny_.config(settings), Purpose::kTrain));
  }
  int64_t Tokens(const std::string& settings) const {
    return Load(settings).settings.engine.micro_batch_tokens;
  }

  // Each row serves SFT and DPO.
  const TinyJob tiny_{Repeated(Json{{"prompt_ids", {1}},
                                    {"response_ids", RandomIds(1023, 1)},
                                    {"chosen_ids", RandomIds(1023, 1)},
                                    {"rejected_ids", RandomIds(1023, 2)}}
                                       .dump() +
                                   "\n",
                               2),
                      kQwenHalfBillion};
};

// By hand: the state is 18 bytes a weight, 8.3 GiB. A token keeps 20,224 numbers in each of 24
// layers, 0.93 MiB. So 32,768 tokens take 29.6 GiB, and 8,192 take 7.4 GiB. Of 80, 24 and 16 GiB,
// 66, 18.4 and 11.6 may be planned for, and the head's chunk takes a few more.
TEST_F(BatchSizesTest, MoreMemoryGivesLargerMicroBatches) {
  const Job large = Load("run.memory_gib=80");
  EXPECT_EQ(large.settings.engine.micro_batch_tokens, 32768);
  EXPECT_EQ(large.settings.engine.head.chunk_tokens, 8192);
  EXPECT_THAT(large.notes,
              Contains("for 80.0 GiB of GPU memory, Keel chose trainer.micro_batch_tokens=32768 "
                       "and trainer.head_chunk_tokens=8192"));
  EXPECT_THAT(large.resolved_config, HasSubstr("micro_batch_tokens = 32768\n"));
  EXPECT_EQ(Tokens("run.memory_gib=24"), 8192);
  EXPECT_EQ(Tokens("run.memory_gib=16"), 2048);
  EXPECT_EQ(Tokens("run.memory_gib=24 recompute=full"), 32768);
}

TEST_F(BatchSizesTest, ASequenceLossKeepsAllOfItsLogitsIfTheyFit) {
  const EngineSettings roomy = Load("loss.name=dpo run.memory_gib=80").settings.engine;
  EXPECT_EQ(roomy.head.kept_bytes, roomy.micro_batch_tokens * 151936 * 2);
  const EngineSettings tight =
      Load("loss.name=dpo run.memory_gib=34 budget=16384 trainer.head_chunk_tokens=512")
          .settings.engine;
  EXPECT_GT(tight.head.kept_bytes, 1 << 29);
  EXPECT_LT(tight.head.kept_bytes, int64_t{16384} * 151936 * 2);
}

TEST_F(BatchSizesTest, APipelineGetsFourMicroBatchesForEachStage) {
  EXPECT_EQ(Tokens("loss.name=dpo pp=2 dp=2 trainer.global_batch=32"), 32 * 2048 / 2 / (4 * 2));
}

TEST_F(BatchSizesTest, GivenSizesAndThoseOfACpuStay) {
  const Job given = Load("budget=100 trainer.head_chunk_tokens=7");
  EXPECT_EQ(given.settings.engine.micro_batch_tokens, 100);
  EXPECT_EQ(given.settings.engine.head.chunk_tokens, 7);
  EXPECT_THAT(given.notes, testing::Each(testing::StartsWith("these keys")));
  const Job on_cpu = Load("run.device=cpu run.memory_gib=80");
  EXPECT_EQ(on_cpu.settings.engine.micro_batch_tokens, 2048);
  EXPECT_THAT(on_cpu.notes, testing::Each(testing::StartsWith("these keys")));
}

TEST_F(BatchSizesTest, TheHeadsChunkFitsWhatAGivenMicroBatchLeaves) {
  const auto chunk = [&](const char* settings) {
    return Load(settings).settings.engine.head.chunk_tokens;
  };
  EXPECT_EQ(chunk("run.memory_gib=80 budget=1000000"), 8192);  // A step has 16 rows.
  // 16,384 tokens and the state take 23.1 GiB of 25.2, and the estimate for 2,048 logit rows
  // is 1.7.
  EXPECT_EQ(chunk("run.memory_gib=32 budget=16384"), 2048);
}

TEST_F(BatchSizesTest, AJobThatCannotFitIsToldSo) {
  EXPECT_THAT(Load("run.memory_gib=8").notes,
              Contains(AllOf(HasSubstr("may not fit in 8.0 GiB"), HasSubstr("tokens=2048"))));
}

TEST_F(BatchSizesTest, RanksThatShareAGpuShareItsMemory) {
  Config config = tiny_.config("dp=128");  // The mirror has 64 devices of 1 TiB.
  EXPECT_EQ(DeviceBytesPerRank(Must(Settings::Read(config))), 0x1p39);
}

// On an H100, 32,768 tokens with 4 heads of 128 on a rank get 33 float32 copies of the queries'
// gradient.
TEST(FlashScratchTest, ThePlanCountsTheCopiesOfTheDeterministicBackwardPass) {
  const TinyJob tiny("", "run.dtype=bfloat16 model.head_dim=128 trainer.global_batch=1");
  const auto bytes = [&](const char* settings) {
    const Job job = Must(Job::Load(tiny.config(settings), Purpose::kPlan));
    return EstimateRank(SizeAtLength(job, 32768, 132), job.settings.engine, {}).activation_bytes;
  };
  EXPECT_EQ(bytes("") - bytes("run.deterministic=false"), 33.0 * 32768 * 4 * 128 * 4);
}

TEST(DeviceNotesTest, AGpuJobNamesItsKernelsAndFloat32WhatBfloat16WouldGain) {
  const TinyJob job(RaggedRows(2, 1), "model.num_hidden_layers=1");
  const auto printed = [&](const char* settings) {
    testing::internal::CaptureStderr();
    Must(TinyRun(job).Train(settings));
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_THAT(printed("run.device=test_mirror run.dtype=float32"),
              AllOf(HasSubstr("attention=varlen"), HasSubstr("swiglu=mirror"),
                    testing::ContainsRegex("runs [0-9.]+ times as fast with run.dtype=bfloat16")));
  EXPECT_THAT(printed("run.device=test_mirror run.dtype=bfloat16"), Not(HasSubstr("as fast")));
  EXPECT_EQ(printed("run.dtype=float32"), "");
  EXPECT_THAT(printed("run.kernels.rotary=looped"),
              HasSubstr("fallback   swiglu runs on the plain kernel: \"vector\" is not used, as it "
                        "is only for float32"));
}

}  // namespace
}  // namespace keel
