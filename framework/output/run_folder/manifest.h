// The description of a checkpoint. docs/checkpoints.md gives the format.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/range.h"
#include "framework/core/base/status.h"
#include "framework/output/run_folder/identity.h"

namespace keel {

inline constexpr std::string_view kManifestFile = "manifest.json";

// Some elements of a parameter: a block of it is flattened, and a stretch is taken from that.
struct Region {
  std::optional<int64_t> dim;  // Without one, the block is the whole parameter.
  Range block;                 // Along `dim`.
  Range elements;
};

struct StoredFile {
  // Reads folder/name for its size and checksum.
  static absl::StatusOr<StoredFile> Of(const fs::path& folder, const std::string& name);
  static StoredFile FromText(std::string_view text);
  std::string ToText() const;

  // An error that IsDamage, unless the file is as it was written.
  absl::Status Check(const fs::path& folder) const;

  std::string name;
  int64_t bytes = 0;
  std::string checksum;
  std::map<std::string, Region> regions;  // In a shard, by parameter.
};

// Where a run's batches lie in the order of the data. Both are 0 until the run goes on with other
// data or another batch size.
struct DataOrigin {
  int64_t batch_shift = 0;  // The run's batch n is the order's n + batch_shift.
  int64_t first_draw = 0;   // The batch that holds this draw starts at it.
};

struct NamedShape {
  bool operator==(const NamedShape&) const = default;

  std::string name;
  std::vector<int64_t> shape;
};

struct Manifest {
  // A manifest that is missing or altered is an error that IsDamage; one of a later format is not.
  static absl::StatusOr<Manifest> Read(const fs::path& folder);
  absl::Status Write(const fs::path& folder) const;

  int64_t step = 0;
  int64_t skipped_in_a_row = 0;
  int64_t examples_drawn = 0;
  DataOrigin origin;
  Identity identity;

  std::vector<NamedShape> parameters;
  std::vector<std::string> optimizer_state;  // The names of what it keeps for each weight.
  std::map<std::string, double> optimizer_counters;
  std::vector<StoredFile> files;
};

// Whether an error says that a checkpoint is not whole, so that an older one may serve.
inline bool IsDamage(const absl::Status& status) { return absl::IsDataLoss(status); }

}  // namespace keel
