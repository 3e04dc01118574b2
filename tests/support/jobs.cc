#include "tests/support/jobs.h"

#include <sstream>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "framework/checkpoint/safetensors.h"
#include "framework/verify/verify.h"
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

Config TinyJob::config(std::string_view settings) const {
  Config config = Must(Config::Parse(kTinyJob, folder_ / "job.toml"));
  Apply(settings_, config);
  Apply(settings, config);
  return config;
}

absl::StatusOr<Outcome> TinyJob::TryRun(std::string_view settings) const {
  return keel::TryRun(config(settings));
}

absl::Status TinyJob::Verify(const std::vector<std::string>& layouts,
                             std::string_view settings) const {
  std::ostringstream table;
  const absl::Status status = keel::Verify(config(settings), {layouts}, LaunchThreads, table);
  return WithContext(status, table.str());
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
