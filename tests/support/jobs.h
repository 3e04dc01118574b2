// Runs whole jobs with threads for ranks.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "framework/runtime/job/job.h"
#include "tests/support/host/rows.h"
#include "tests/support/host/testing.h"

namespace keel {

using NamedTensors = std::map<std::string, at::Tensor>;

struct Outcome {
  // Of the first logged step.
  double operator[](std::string_view key) const { return steps.at(0).At(key); }

  std::vector<Metrics> steps;  // Those that were logged.
  NamedTensors gradients;      // Of step 1.
  NamedTensors weights;        // At the end.
};

// Settings are overrides with spaces between them. "dp=2" is short for "parallel.dp=2", and
// "budget=8" for "trainer.micro_batch_tokens=8".
void Apply(std::string_view settings, Config& config);

Dataset DatasetOf(const std::vector<Example>& examples);

absl::StatusOr<Outcome> TryRun(Config config);

// kTinyJob on some rows.
class TinyJob {
 public:
  explicit TinyJob(std::string_view rows, std::string settings = "");

  // Evaluates on the training rows, after the last step.
  TinyJob& WithEvaluation();

  // Uses the model in `folder` instead of one made from sizes.
  TinyJob& WithModel(const fs::path& folder);

  Config config(std::string_view settings = "") const;
  absl::StatusOr<Outcome> TryRun(std::string_view settings = "") const;
  Outcome Run(std::string_view settings = "") const { return Must(TryRun(settings)); }

  // Calls `body` on each rank, with its engine and all rows as a batch.
  void OnEngines(std::string_view settings,
                 const std::function<void(Engine&, const Batch&)>& body) const;

  // Runs `keel verify`'s comparison; the table goes into the error.
  absl::Status Verify(const std::vector<std::string>& layouts,
                      std::string_view settings = "") const;

 private:
  TestFolder folder_;
  std::string settings_;
  fs::path model_;
};

// The first step has the same keys with the same values, and the same gradients.
void ExpectAsOnOneRank(const TinyJob& job, const std::vector<std::string>& layouts);

// Within 1e-10 of each expected tensor's norm.
testing::AssertionResult Close(const at::Tensor& actual, const at::Tensor& expected);
testing::AssertionResult Close(const NamedTensors& actual, const NamedTensors& expected);

testing::AssertionResult Identical(const NamedTensors& actual, const NamedTensors& expected);

}  // namespace keel
