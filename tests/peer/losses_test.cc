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
  Apply(
      "run.dtype=float64 run.peak_flops=1 trainer.steps=1 trainer.global_batch=100 "
      "data.shuffle=false",
      config);
  for (const std::string change : peer["overrides"]) Must(config.Override(change));
  return config;
}

void ExpectAsThePeer(const Json& peer, const NamedTensors& gradients, const char* layout) {
  const std::string name = peer["name"];
  SCOPED_TRACE(absl::StrCat(name, " against ", peer["peer"].get<std::string>(), " ", layout));
  Config config = ConfigOf(peer);
  Apply(layout, config);
  const Outcome run = Must(TryRun(config));
  for (const auto& [key, value] : peer["metrics"].items()) {
    EXPECT_NEAR(run[key], value.get<double>(), kTolerance) << key;
  }
  for (const auto& [parameter, gradient] : run.gradients) {
    const at::Tensor& expected = gradients.at(absl::StrCat(name, "/", parameter));
    EXPECT_LT((gradient - expected).abs().max().item<double>(), kTolerance) << parameter;
  }
}

// The peers have the whole batch on one device. A loss of batch scope must equal that when split
// too.
TEST(PeerLossesTest, ValuesAndGradientsMatch) {
  const NamedTensors gradients =
      Must(SafetensorsFile::Open(LossFixture("gradients.safetensors"))).tensors();
  std::set<std::string> compared;
  for (const Json& peer : PeerCases()) {
    ExpectAsThePeer(peer, gradients, "");
    Config config = ConfigOf(peer);
    const LossSum loss = Must(Settings::Read(config)).engine.loss;
    if (loss.has_batch_scope()) {
      for (const char* layout : {"dp=2 sp=2 budget=1", "dp=3 tp=2 zero=3"})
        ExpectAsThePeer(peer, gradients, layout);
    }
    compared.insert(loss.name());
  }
  compared.insert("value");  // critic_test.cc compares it with verl, along with its returns.
  for (const std::string& name : Registry<Loss>::Names()) {
    EXPECT_TRUE(name.starts_with("test_") || compared.contains(name)) << name << " has no case";
  }
}

}  // namespace
}  // namespace keel
