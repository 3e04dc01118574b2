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

// In a shard, a tensor's name is one of these and then its parameter's.
inline constexpr std::string_view kWeightsPrefix = "weights/";
inline std::string OptimizerPrefix(std::string_view state) {
  return absl::StrCat("optimizer/", state, "/");
}

// Starts the names of the files that go beside the weights in a Hugging Face folder.
inline constexpr std::string_view kModelFilesPrefix = "model_files/";

using Warn = std::function<void(std::string_view)>;

class Checkpoint {
 public:
  // The ranks share out the checking of the files, and all get the same error.
  static absl::StatusOr<Checkpoint> Open(const fs::path& folder, const Group& ranks = {});

  // The first of a run's `steps` whose checkpoint is whole. It warns of each that is not.
  static absl::StatusOr<Checkpoint> OpenFirstWhole(const fs::path& run,
                                                   const std::vector<int64_t>& steps,
                                                   const Group& ranks, const Warn& warn);

  const fs::path& folder() const { return folder_; }
  const Manifest& manifest() const { return manifest_; }
  at::ScalarType type() const {
    return shards_.begin()->second.tensors().begin()->second.scalar_type();
  }

  // A region of a parameter's weights, or of its optimizer state, as a flat tensor.
  at::Tensor Read(std::string_view prefix, const NamedShape& parameter, const Region& region) const;

  absl::StatusOr<std::map<std::string, at::Tensor>> ReadTrainerState() const;
  absl::StatusOr<std::map<std::string, std::string>> ReadModelFiles() const;

 private:
  absl::Status Load(const Group& ranks);

  fs::path folder_;
  Manifest manifest_;
  std::map<size_t, SafetensorsFile> shards_;  // By place among the manifest's files.
};

}  // namespace keel
