// Jobs on the tiny models in tests/data/architectures.
#pragma once

#include <string>

#include "tests/support/jobs.h"

namespace keel {

inline fs::path FamilyFixture(const std::string& name) {
  return "tests/data/architectures/" + name;
}

// The settings of the second line of a fixture's expected.jsonl.
inline constexpr const char* kDpoOnPairs =
    " loss.name=dpo data.train=tests/data/losses/pairs.jsonl ";

inline Config JobOnModel(const fs::path& model, const std::string& settings = "") {
  Config config;
  config.SetString("model.path", model.string());
  Apply(
      "data.train=tests/data/losses/rows.jsonl run.peak_flops=1 trainer.steps=1 "
      "optimizer.lr=0.01 " +
          settings,
      config);
  return config;
}

}  // namespace keel
