// The weights in a Hugging Face model folder.
#pragma once

#include <string_view>

#include "framework/base/files.h"
#include "framework/model/model.h"
#include "framework/model/weight_source.h"

namespace keel {

inline constexpr std::string_view kWeightsFile = "model.safetensors";

// Opens model.safetensors, or the shards of its index, and checks that they hold exactly the
// parameters of `model`.
absl::StatusOr<WeightSource> OpenWeights(const fs::path& folder, const Model& model);

}  // namespace keel
