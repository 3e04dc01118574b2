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

// The names of the weights in which the files are allowed to differ from the model.
struct WeightExceptions {
  std::set<std::string> unused;  // The files may hold these, and they are ignored.
  std::set<std::string> made;    // The files lack these, so they are initialised from `seed`.
  uint64_t seed = 0;
};

// Returns the path of model.safetensors, or else the paths of the shards that its index lists.
absl::StatusOr<std::set<fs::path>> WeightFilesOf(const fs::path& folder);

// Whether the folder holds both an embedding table and a head, with different values. It is false
// if the weights are missing or damaged, which OpenWeights reports.
bool StoresUntiedHead(const fs::path& folder, const Architecture& architecture);

// Opens the folder's weight files, and checks that they hold exactly the model's parameters, apart
// from `exceptions`.
absl::StatusOr<WeightSource> OpenWeights(const fs::path& folder, const Architecture& architecture,
                                         const WeightExceptions& exceptions);

}  // namespace keel
