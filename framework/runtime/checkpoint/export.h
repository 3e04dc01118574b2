// `keel export`: from what a run has stored to a Hugging Face folder, without ranks.
#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

struct ExportRequest {
  fs::path source;  // A run folder, or one of its checkpoints.
  fs::path out;
  std::optional<int64_t> step;  // By default the final model, or else the newest whole checkpoint.
  std::string type;             // By default the one that is stored.
  double shard_bytes = 0;
};

// It tells `notes` which checkpoint it chose.
absl::Status Export(const ExportRequest& request, std::ostream& notes);

}  // namespace keel
