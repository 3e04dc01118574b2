// Reading and writing a PEFT adapter's folder.
#pragma once

#include <string>

#include "framework/input/hub/adapter_files.h"
#include "framework/runtime/weights/model_folder.h"
#include "framework/runtime/weights/peft_config.h"
#include "framework/runtime/weights/trained_weights.h"

namespace keel {

// Whether the folder has any of an adapter's files, even if it lacks the others.
bool HoldsAdapter(const fs::path& folder);

struct StoredAdapter {
  static absl::StatusOr<StoredAdapter> Open(const fs::path& folder);
  // Reads the adapter's files in weights.folder, for weights that are stored in another way.
  static absl::StatusOr<StoredAdapter> Of(TrainedWeights weights);

  // Returns `base` with this adapter, or an error if the two do not fit.
  absl::StatusOr<ModelSource> On(const ModelSource& base, const std::string& base_path) const;

  PeftConfig config;
  TrainedWeights weights;
  std::string base_digest;  // It is empty unless Keel trained the adapter.
};

// Returns `base` with a new adapter.
absl::StatusOr<ModelSource> WithNewAdapter(const ModelSource& base, const std::string& base_path,
                                           const LoraSpec& spec);

// Returns the contents of kAdapterBaseFile.
std::string AdapterBaseText(const std::string& base_digest);

// Writes `adapter`, whose files include its config, in the dtype `type`. The config is written last
// so that an incomplete folder cannot be loaded.
absl::Status WriteAdapterFolder(const fs::path& folder, const WholeModel& adapter,
                                at::ScalarType type);

}  // namespace keel
