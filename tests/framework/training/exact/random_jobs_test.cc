// A seeded property test of exact mode: every built-in loss, on drawn models, optimizers and
// layouts.

#include <sstream>

#include <absl/strings/str_split.h>

#include "framework/core/base/random.h"
#include "framework/runtime/job/thread_ranks.h"
#include "framework/runtime/verify/tiny_job.h"
#include "framework/runtime/verify/verify.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

class JobDraws {
 public:
  explicit JobDraws(std::string_view label) : random_(20, label) {}

  template <typename T>
  T Among(std::initializer_list<T> choices) {
    return choices.begin()[random_.Bits(draws_++) % choices.size()];
  }

  // The wide sizes put several blocks of a matmul's sum on each tp rank.
  std::string Model() {
    return absl::StrCat(
        Among({"", "model.name=qwen3 ", "model.name=gemma2 model.sliding_window=5 ",
               "model.name=olmo2 ", "model.name=phi3 model.pad_token_id=1 ",
               "model.attention_bias=true model.mlp_bias=true "}),
        Among({"", "model.intermediate_size=500 model.vocab_size=401 "}),
        Among({"", "optimizer.name=muon ", "optimizer.name=sgd optimizer.momentum=0.9 "}),
        Among({"", "", "lora.rank=3 "}));
  }

  std::string BasicLayout() {
    return absl::StrCat("dp=", Among({1, 2, 3}), ",", Among({"pp=1", "pp=2"}),
                        ",zero=", Among({0, 1, 2, 3}),
                        ",recompute=", Among({"none", "selective", "full"}),
                        ",backend=", Among({"auto", "auto", "gloo"}));
  }

  std::string FullLayout() {
    const std::string basic = BasicLayout();
    return absl::StrCat(
        basic, ",", Among({"sp=2", "sp=3", "cp=2", "tp=3", "tp=3", "run.threads=3"}),
        ",micro_batch_tokens=", Among({1, 13, 40}), ",trainer.head_chunk_tokens=", Among({3, 100}),
        ",trainer.head_keep_mib=", Among({0, 9}));
  }

 private:
  RandomStream random_;
  uint64_t draws_ = 0;
};

std::vector<std::string> LossesOfExactJobs() {
  std::vector<std::string> names = Registry<Loss>::Names();
  std::erase_if(names, [](const std::string& name) { return name.starts_with("test_"); });
  names.insert(names.end(),
               {"[dpo,distill] loss.distill.divergence=jsd", "dpo trainer.cache_reference=true",
                "ppo loss.entropy_bonus=0.1 trainer.advantages=given trainer.whiten=true"});
  return names;
}

class RandomExactJobTest : public testing::TestWithParam<std::string> {
 protected:
  absl::Status VerifyDrawn(std::string_view settings, const std::string& layout) {
    const std::string drawn =
        absl::StrCat(GetParam(), " trainer.steps=2 ", draws_.Model(), settings);
    const std::vector<std::string> words = absl::StrSplit(drawn, ' ', absl::SkipEmpty());
    const TestFolder folder;
    KEEL_ASSIGN_OR_RETURN(const Config config,
                          TinyJobFor({words[0], {words.begin() + 1, words.end()}}, folder.path()));
    std::ostringstream table;
    return WithContext(Verify(config, {{layout}}, LaunchThreads, table), drawn);
  }

  JobDraws draws_{GetParam()};
};

TEST_P(RandomExactJobTest, HasNoDifferingBit) {
  EXPECT_EQ(VerifyDrawn("run.exact=full run.dtype=float32", draws_.FullLayout()), absl::OkStatus());
  const char* type = draws_.Among({"float32", "float64", "bfloat16"});
  const std::string basic =
      absl::StrCat("run.exact=basic run.dtype=", type,
                   draws_.Among({"", "", " parallel.tp=2", " parallel.sp=3"}));
  EXPECT_EQ(VerifyDrawn(basic, draws_.BasicLayout()), absl::OkStatus());
}
INSTANTIATE_TEST_SUITE_P(Losses, RandomExactJobTest, testing::ValuesIn(LossesOfExactJobs()));

}  // namespace
}  // namespace keel
