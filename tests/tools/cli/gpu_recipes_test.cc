// The recipes for 16 GPUs, on a stand-in that has the model's sizes and no weights.
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "tests/support/host/command.h"

namespace keel {
namespace {

struct Recipe {
  std::string name;
  std::string model;
  std::string layout;  // Its own, as the commands print it.
};

class GpuRecipeTest : public CommandTest, public testing::WithParamInterface<Recipe> {
 protected:
  GpuRecipeTest() {
    fs::copy("configs/" + GetParam().model + "_stand_in", folder_ / "stand_in");
    fs::copy("configs/" + GetParam().name + ".toml", folder_ / "recipe.toml");
  }

  std::string OnRecipe(std::string_view command, std::string_view arguments) const {
    return MustKeel(absl::StrCat(
        command, " recipe.toml model.path=stand_in data.train=stand_in/rows.jsonl ", arguments));
  }
};

TEST_P(GpuRecipeTest, FitsWithAFifthOfTheMemoryToSpare) {
  const std::string plans = OnRecipe("plan", "--ranks 16 --memory 80GB --json");
  for (const std::string_view line : absl::StrSplit(plans, '\n', absl::SkipEmpty())) {
    const Json plan = Must(ParseJsonObject(line));
    if (plan["layout"] != GetParam().layout) continue;
    EXPECT_EQ(plan["fits"], true);
    EXPECT_LT(plan["memory_bytes"].get<double>(), 64e9);
    return;
  }
  FAIL() << "the plan does not list " << GetParam().layout;
}

TEST_P(GpuRecipeTest, PassesTheShrunkenVerify) {
  // Two steps, because the first has a rate of 0.
  EXPECT_THAT(OnRecipe("verify",
                       "run.device=cpu trainer.steps=2 trainer.global_batch=3 --shrink "
                       "--layout " +
                           GetParam().layout),
              testing::HasSubstr("The numbers are the same"));
}

TEST_P(GpuRecipeTest, HasTheLayoutThatIsTestedHere) {
  const std::string recipe = Must(ReadFile(folder_ / "recipe.toml"));
  const std::string lines = absl::StrReplaceAll(
      GetParam().layout,
      {{"=selective", " = \"selective\""}, {"=full", " = \"full\""}, {"=", " = "}, {",", "\n"}});
  EXPECT_THAT(recipe, testing::HasSubstr("[parallel]\n" + lines + "\n\n"));
}

INSTANTIATE_TEST_SUITE_P(
    All, GpuRecipeTest,
    testing::Values(Recipe{"qwen3_30b_a3b_sft", "qwen3_30b_a3b",
                           "dp=8,pp=2,ep=8,zero=1,recompute=full"},
                    Recipe{"llama8b_sft_32k", "llama8b", "dp=2,sp=4,tp=2,zero=1"},
                    Recipe{"llama8b_dpo_32k", "llama8b", "dp=2,sp=8,zero=3,recompute=selective"}),
    [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace keel
