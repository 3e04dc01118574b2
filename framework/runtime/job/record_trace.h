// What a short run computed, kept in a folder for `keel verify`.
#pragma once

#include <string>
#include <string_view>

#include "framework/runtime/job/job.h"

namespace keel {

inline constexpr std::string_view kFinalWeights = "weights.safetensors";

inline std::string GradientsFile(int64_t step) {
  return absl::StrCat("gradients-", step, ".safetensors");
}

// Trains, and leaves in run.dir the logged metrics, each step's gradients and the final weights.
// All ranks call this together.
absl::Status RecordTrace(const Job& job, Engine& engine);

}  // namespace keel
