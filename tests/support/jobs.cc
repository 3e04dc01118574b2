#include "tests/support/jobs.h"

#include <cmath>
#include <sstream>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "framework/runtime/verify/verify.h"
#include "framework/runtime/weights/safetensors.h"
#include "tests/support/ranks.h"

namespace keel {
namespace {

NamedTensors ReadTensors(const fs::path& path) {
  return Must(SafetensorsFile::Open(path)).tensors();
}

template <typename Check>
testing::AssertionResult Each(const NamedTensors& actual, const NamedTensors& expected,
                              const Check& check) {
  if (expected.empty() || actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " tensors against " << expected.size();
  }
  for (const auto& [name, tensor] : expected) {
    testing::AssertionResult result(check(actual.at(name), tensor));
    if (!result) return result << " in " << name;
  }
  return testing::AssertionSuccess();
}

}  // namespace

void Apply(std::string_view settings, Config& config) {
  for (const std::string_view setting : absl::StrSplit(settings, ' ', absl::SkipEmpty())) {
    const std::string full =
        absl::StrReplaceAll(setting, {{"budget=", "trainer.micro_batch_tokens="}});
    Must(config.Override(full.find('.') < full.find('=') ? full : "parallel." + full));
  }
}

Dataset DatasetOf(const std::vector<Example>& examples) {
  Dataset data;
  for (const Example& example : examples) data.Add(example);
  return data;
}

absl::StatusOr<Outcome> TryRun(Config config) {
  const TestFolder trace;
  config.SetString("run.dir", trace.path().string());
  config.SetString("log.to", "jsonl");
  KEEL_ASSIGN_OR_RETURN(const Job job, Job::Load(config, Purpose::kTrain));
  KEEL_RETURN_IF_ERROR(LaunchThreads(Task::kTrace, job));
  return Outcome{.steps = Must(ReadMetrics(trace / kMetricsFile)),
                 .gradients = ReadTensors(trace / "gradients-1.safetensors"),
                 .weights = ReadTensors(trace / "weights.safetensors")};
}

TinyJob::TinyJob(std::string_view rows, std::string settings) : settings_(std::move(settings)) {
  folder_.Write("rows.jsonl", rows);
}

TinyJob& TinyJob::WithEvaluation() {
  absl::StrAppend(&settings_, " data.eval=", (folder_ / "rows.jsonl").string());
  return *this;
}

TinyJob& TinyJob::WithModel(const fs::path& folder) {
  model_ = folder;
  return *this;
}

Config TinyJob::config(std::string_view settings) const {
  Config config = Must(Config::Parse(kTinyJob, folder_ / "job.toml"));
  if (!model_.empty()) {
    config.Erase("model");
    config.SetString("model.path", model_.string());
  }
  Apply(settings_, config);
  Apply(settings, config);
  return config;
}

absl::StatusOr<Outcome> TinyJob::TryRun(std::string_view settings) const {
  return keel::TryRun(config(settings));
}

void TinyJob::OnEngines(std::string_view settings,
                        const std::function<void(Engine&, const Batch&)>& body) const {
  const Config job_config = config(settings);
  const ParallelSettings parallel = Must(Job::Load(job_config, Purpose::kPlan)).settings.parallel;
  OnRanks(parallel, [&](const ParallelState& state) {
    const Job job = Must(Job::Load(job_config, Purpose::kTrain));
    body(*Must(job.MakeEngine(state)), FirstRows(job.train.examples, job.train.examples.size()));
  });
}

absl::Status TinyJob::Verify(const std::vector<std::string>& layouts,
                             std::string_view settings) const {
  std::ostringstream table;
  const absl::Status status = keel::Verify(config(settings), {layouts}, LaunchThreads, table);
  return WithContext(status, table.str());
}

void ExpectAsOnOneRank(const TinyJob& job, const std::vector<std::string>& layouts) {
  const Outcome reference = job.Run();
  for (const std::string& layout : layouts) {
    const Outcome run = job.Run(layout);
    EXPECT_TRUE(Close(run.gradients, reference.gradients)) << layout;
    EXPECT_EQ(run.steps[0].entries().size(), reference.steps[0].entries().size()) << layout;
    for (const auto& [key, value] : reference.steps[0].entries()) {
      if (IsPerformanceKey(key)) continue;
      EXPECT_NEAR(run[key], value, 1e-10 * std::abs(value) + 1e-12) << layout << ": " << key;
    }
  }
}

testing::AssertionResult Close(const at::Tensor& actual, const at::Tensor& expected) {
  if (actual.sizes() != expected.sizes()) {
    return testing::AssertionFailure() << c10::str(actual.sizes(), " is not ", expected.sizes());
  }
  const auto distance = (actual - expected).norm().item<double>();
  const auto norm = expected.norm().item<double>();
  if (distance <= 1e-10 * norm + 1e-14) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "off by " << distance << " of " << norm;
}

testing::AssertionResult Close(const NamedTensors& actual, const NamedTensors& expected) {
  return Each(actual, expected,
              [](const at::Tensor& a, const at::Tensor& b) { return Close(a, b); });
}

testing::AssertionResult Identical(const NamedTensors& actual, const NamedTensors& expected) {
  return Each(actual, expected,
              [](const at::Tensor& a, const at::Tensor& b) { return a.equal(b); });
}

}  // namespace keel
