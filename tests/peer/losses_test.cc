// Each loss against what tests/peer/losses recorded from TRL and verl, which compute in float32.

#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "framework/runtime/weights/safetensors.h"
#include "tests/support/jobs.h"

namespace keel {
namespace {

constexpr double kTolerance = 1e-5;

fs::path LossFixture(const std::string& name) { return fs::path("tests/data/losses") / name; }

std::vector<Json> PeerCases() {
  const std::string text = Must(ReadFile(LossFixture("cases.jsonl")));
  std::vector<Json> cases;
  for (const std::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty()))
    cases.push_back(Json::parse(line));
  return cases;
}

Config ConfigOf(const Json& peer) {
  Config config;
  config.SetString("model.path", LossFixture(peer["model"]).string());
  config.SetString("reference.path", LossFixture("reference").string());
  config.SetString("data.train", LossFixture(peer["rows"]).string());
  Apply("run.dtype=float64 run.peak_flops=1 trainer.steps=1 trainer.global_batch=100", config);
  for (const std::string change : peer["overrides"]) Must(config.Override(change));
  return config;
}

TEST(PeerLossesTest, ValuesAndGradientsMatch) {
  const NamedTensors gradients =
      Must(SafetensorsFile::Open(LossFixture("gradients.safetensors"))).tensors();
  std::set<std::string> compared;
  for (const Json& peer : PeerCases()) {
    const std::string name = peer["name"];
    SCOPED_TRACE(name + " against " + peer["peer"].get<std::string>());
    Config config = ConfigOf(peer);
    const Outcome run = Must(TryRun(config));
    for (const auto& [key, value] : peer["metrics"].items()) {
      EXPECT_NEAR(run[key], value.get<double>(), kTolerance) << key;
    }
    for (const auto& [parameter, gradient] : run.gradients) {
      const at::Tensor& expected = gradients.at(absl::StrCat(name, "/", parameter));
      EXPECT_LT((gradient - expected).abs().max().item<double>(), kTolerance) << parameter;
    }
    compared.insert(Must(Settings::Read(config)).engine.loss.name());
  }
  compared.insert("value");  // critic_test.cc compares it with verl, along with its returns.
  for (const std::string& name : Registry<Loss>::Names()) {
    EXPECT_TRUE(name.starts_with("test_") || compared.contains(name)) << name << " has no case";
  }
}

}  // namespace
}  // namespace keel
