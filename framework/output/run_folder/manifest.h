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

// The elements of a parameter that one shard holds. To find them, take the range `block` along the
// dimension `dim`, flatten the result, and take the range `elements` of that.
struct Region {
  std::optional<int64_t> dim;  // Without one, the block is the whole parameter.
  Range block;                 // Along `dim`.
  Range elements;
  // For a fused weight, these ranges along `dim` are joined, and `block` is not used.
  std::vector<Range> pieces = {};
};

// The manifest's entry for one file of a checkpoint.
struct StoredFile {
  // Reads folder/name to compute its size and checksum.
  static absl::StatusOr<StoredFile> Of(const fs::path& folder, const std::string& name);
  static StoredFile FromText(std::string_view text);
  std::string ToText() const;

  // Returns an error for which IsDamage is true if the file's size or checksum has changed.
  absl::Status Check(const fs::path& folder) const;

  std::string name;
  int64_t bytes = 0;
  std::string checksum;
  std::map<std::string, Region> regions;  // By parameter name. Only shards have regions.
};

// Maps a run's batches onto the data's order (see BatchOrder). Both fields are 0 unless the run has
// resumed with other data, another batch size or other trainer settings.
struct DataOrigin {
  int64_t batch_shift = 0;  // The run's batch n is batch n + batch_shift of the order.
  int64_t first_draw = 0;   // The batch that contains this draw skips the earlier ones.
};

struct NamedShape {
  bool operator==(const NamedShape&) const = default;

  std::string name;
  std::vector<int64_t> shape;
};

// The model that has a run's frozen weights, which its checkpoints leave out.
struct BaseModel {
  std::string path;  // A folder or a hub id. It is empty for random weights, which `seed` gives.
  std::string digest;
  uint64_t seed = 0;
};

// The best of a run's evaluations so far.
struct BestEvaluation {
  std::string metric;
  bool is_lowest = true;
  double value = 0;
  int64_t step = 0;
  int64_t evaluations_without_gain = 0;  // Since the last one that early stopping counts as a gain.
};

struct Manifest {
  // If the manifest is missing or altered, IsDamage is true of the error. A manifest in a newer
  // format gives an input error instead.
  static absl::StatusOr<Manifest> Read(const fs::path& folder);
  absl::Status Write(const fs::path& folder) const;

  int64_t step = 0;
  int64_t skipped_in_a_row = 0;
  int64_t examples_drawn = 0;
  DataOrigin origin;
  Identity identity;

  std::optional<BestEvaluation> best;
  // With balance.counts = "previous", the last step's tokens for each layer and expert, flattened.
  std::vector<double> expert_counts;

  std::optional<BaseModel> base;             // It is set if any parameter is frozen.
  std::vector<NamedShape> parameters;        // Those that are trained.
  std::vector<std::string> optimizer_state;  // The names of the optimizer's per-weight tensors.
  std::map<std::string, double> optimizer_counters;
  std::vector<StoredFile> files;
};

// Whether an error means that a checkpoint is damaged, so that an older one may be tried instead.
inline bool IsDamage(const absl::Status& status) { return absl::IsDataLoss(status); }

}  // namespace keel
