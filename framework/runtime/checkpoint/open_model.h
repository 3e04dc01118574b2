// Opens whatever a config may name as a model or as an adapter.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "framework/runtime/weights/adapter_folder.h"
#include "framework/runtime/weights/model_source.h"

namespace keel {

struct OpenedModel {
  ModelSource source;
  // What to record in order to open it again: a hub id, or the folder that has the weights.
  std::string path;
  double adapter_dropout = 0;  // The lora_dropout that a stored adapter asks for.
  std::string note;            // Something that the user should know, or empty.
};

// A path is a hub id, or a model, adapter, run or checkpoint folder. `key` is the option that gave
// it, for errors.
struct ModelOpener {
  // If the path holds only trained weights, this opens their base model too. It is an error if that
  // has other weights than they were trained on.
  absl::StatusOr<OpenedModel> Open(std::string_view key, const std::string& path) const;

  // Opens an adapter without its base.
  absl::StatusOr<StoredAdapter> OpenAdapter(std::string_view key, const std::string& path) const;
  // Returns `base` with the adapter at `path`, whichever base that was trained on.
  absl::StatusOr<OpenedModel> AddAdapter(const OpenedModel& base, std::string_view key,
                                         const std::string& path) const;

  HubFiles files = HubFiles::kWeights;  // Digests are checked only with kWeights.
  fs::path cache_folder;                // For digests. It may be empty.
  std::string moved_base;               // If it is set, it replaces the base's recorded path.
  int depth = 0;                        // How many bases lie between this and the config's model.
};

}  // namespace keel
