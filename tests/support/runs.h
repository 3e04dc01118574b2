// Runs a TinyJob into a run folder, with threads for ranks.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/jobs.h"

namespace keel {

class TinyRun {
 public:
  // The job must outlive it.
  explicit TinyRun(const TinyJob& job) : job_(job) {}

  // With `stop_after`, the last rank asks to stop in that step. `on_step` is called on each.
  absl::Status Train(std::string_view settings = "", int64_t stop_after = -1,
                     const std::function<void(int rank, int64_t step)>& on_step = nullptr) const;
  // Fails the test unless it is interrupted.
  void TrainThrough(int64_t step, std::string_view settings = "") const;

  const fs::path& path() const { return folder_.path(); }
  std::vector<Metrics> log() const;
  NamedTensors weights() const;

 private:
  const TinyJob& job_;
  TestFolder folder_;
};

}  // namespace keel
