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
  fs::path source;  // A run folder, or one of its checkpoints.
  fs::path out;
  std::optional<int64_t> step;  // If unset, the final model or else the newest intact checkpoint.
  std::string type;             // The dtype to write. If empty, the stored dtype is kept.
  double shard_bytes = 0;
};

// If the run is unfinished, a note on `notes` says which checkpoint was chosen.
absl::Status Export(const ExportRequest& request, std::ostream& notes);

}  // namespace keel
