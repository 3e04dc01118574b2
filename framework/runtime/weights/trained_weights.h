// Models that are stored as their trained weights alone, and get the rest from a base model.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "framework/output/run_folder/manifest.h"
#include "framework/runtime/weights/model_source.h"

namespace keel {

// The weights in an adapter's folder or in a checkpoint.
struct TrainedWeights {
  // Returns null if the parameter is not among them.
  const NamedShape* Find(std::string_view name) const;

  fs::path folder;  // The folder of the files beside them, such as the tokenizer.
  std::vector<NamedShape> parameters;
  std::string digest;
  std::function<absl::StatusOr<WeightSource>()> open;
};

// Returns the model that `config` describes, with the `trained` weights and otherwise those of
// `base`. If the base's head is tied and this model's is not, it starts as a copy of the embedding.
// The tokenizer is the base's, unless the trained weights come with one.
absl::StatusOr<ModelSource> CombineWithBase(const ModelSource& base, const std::string& base_path,
                                            Json config, const TrainedWeights& trained);

}  // namespace keel
