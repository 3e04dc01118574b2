// Finds the reference model that a run trained against, so that `keel eval` can use the same one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "framework/runtime/job/settings.h"

namespace keel {

struct TrainingReference {
  // Returns nullopt if the config names a reference of its own, or if model.path is not from a run
  // that had a reference. It reads the run's config.toml, and loads no plugin that is named there.
  static absl::StatusOr<std::optional<TrainingReference>> Find(const Settings& settings);

  // Returns an error if `opened`, the model at `path`, has other weights than the run used.
  absl::Status CheckUnchanged(const ModelSource& opened, const fs::path& cache_folder) const;

  fs::path run;
  std::string path;          // A folder or a hub id. If it is empty, `from_sizes` is set.
  std::string adapter_path;  // The run's lora.path, if the reference includes that adapter.
  std::optional<ModelSource> from_sizes;  // With the random weights that the run started from.
  std::string digest;  // Of the weights. It is empty if the run has no checkpoint to tell it.
};

}  // namespace keel
