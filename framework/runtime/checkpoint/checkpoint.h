// Reading a checkpoint, whatever layout wrote it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "framework/compute/collectives/group.h"
#include "framework/output/run_folder/manifest.h"
#include "framework/runtime/weights/safetensors.h"

namespace keel {

// A tensor's name in a shard is one of these two prefixes, followed by its parameter's name.
inline constexpr std::string_view kWeightsPrefix = "weights/";
inline std::string OptimizerPrefix(std::string_view state) {
  return absl::StrCat("optimizer/", state, "/");
}

// The prefix of the files that go beside the weights in a Hugging Face folder, such as config.json.
inline constexpr std::string_view kModelFilesPrefix = "model_files/";

using Warn = std::function<void(std::string_view)>;

class Checkpoint {
 public:
  // Opens a checkpoint and verifies its checksums. All of `ranks` must call this together: they
  // divide the files among them, and all get the same error.
  static absl::StatusOr<Checkpoint> Open(const fs::path& folder, const Group& ranks = {});

  // Tries the checkpoints of `steps` in order, and opens the first that is intact. Calls `warn` for
  // each damaged one that it skips.
  static absl::StatusOr<Checkpoint> OpenFirstWhole(const fs::path& run,
                                                   const std::vector<int64_t>& steps,
                                                   const Group& ranks, const Warn& warn);

  const fs::path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  at::ScalarType type() const {
    return shards_.begin()->second.tensors().begin()->second.scalar_type();
  }

  // Reads a region of a parameter as a flat tensor. `prefix` selects the weights or one of the
  // optimizer's states.
  at::Tensor Read(std::string_view prefix, const NamedShape& parameter, const Region& region) const;

  absl::StatusOr<std::map<std::string, at::Tensor>> ReadTrainerState() const;
  absl::StatusOr<std::map<std::string, std::string>> ReadModelFiles() const;

 private:
  absl::Status Load(const Group& ranks);

  fs::path folder_;
  Manifest manifest_;
  std::map<size_t, SafetensorsFile> shards_;  // By index in manifest_.files.
};

}  // namespace keel
