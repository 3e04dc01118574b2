// The record of the steps whose gradient was not finite.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "framework/runtime/job/engine_training.h"

namespace keel {

// Each rank has its own instance, and all ranks must make the same calls.
class SkippedSteps {
 public:
  // `job` and `training` must outlive this object.
  SkippedSteps(const Job& job, EngineTraining& training, int64_t in_a_row)
      : job_(job), training_(training), in_a_row_(in_a_row) {}

  // `skipped` is the engine's flag for the step that has just run. It is not read until Settle,
  // because reading it would wait for the device.
  void Watch(int64_t step, const at::Tensor& skipped);

  // Reads the flags, and logs the steps that were skipped.
  absl::Status Settle();

  // How many consecutive steps were skipped, up to the last one that Settle has read.
  int64_t in_a_row() const { return in_a_row_; }
  // An error if too many consecutive steps were skipped, and otherwise OK.
  const absl::Status& diagnosis() const { return diagnosis_; }

 private:
  struct Watched {
    int64_t step = 0;
    at::Tensor skipped;
    std::vector<int64_t> rows;
  };

  absl::Status Log(const Watched& watched) const;

  const Job& job_;
  EngineTraining& training_;
  int64_t in_a_row_;
  absl::Status diagnosis_;
  std::deque<Watched> watched_;
};

}  // namespace keel
