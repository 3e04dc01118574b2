// `keel export`: writes a run's stored weights as a Hugging Face folder, without starting ranks.
#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

struct ExportRequest {
  fs::path source;  // A run folder, one of its checkpoints, or an adapter's folder.
  fs::path out;
  std::optional<int64_t> step;  // If unset, the final model or else the newest intact checkpoint.
  std::string type;             // The dtype to write. If empty, the stored dtype is kept.
  double shard_bytes = 0;
  bool best = false;     // Whether to take the checkpoint that checkpoint.keep_best has kept.
  bool adapter = false;  // Whether to write an adapter as it is, instead of merging it.
  std::string base;      // Where the model with the frozen weights is, if it has moved.
};

// If the run is unfinished, a note on `notes` says which checkpoint was chosen.
absl::Status Export(const ExportRequest& request, std::ostream& notes);

}  // namespace keel
