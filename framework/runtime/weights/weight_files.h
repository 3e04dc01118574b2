// The weights in a Hugging Face model folder.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "framework/core/base/files.h"
#include "framework/training/architecture/model.h"
#include "framework/training/architecture/weight_source.h"

namespace keel {

inline constexpr std::string_view kWeightsFile = "model.safetensors";
inline constexpr std::string_view kHeadWeight = "lm_head.weight";

// The names in which files may differ from a model.
struct WeightExceptions {
  std::set<std::string> unused;  // The files may hold them.
  std::set<std::string> made;    // The files lack them, so they are new, from `seed`.
  uint64_t seed = 0;
};

// model.safetensors, or the shards of its index.
absl::StatusOr<std::set<fs::path>> WeightFilesOf(const fs::path& folder);

// Opens those, and checks that they hold exactly the model's parameters.
absl::StatusOr<WeightSource> OpenWeights(const fs::path& folder, const Architecture& architecture,
                                         const WeightExceptions& exceptions);

}  // namespace keel
