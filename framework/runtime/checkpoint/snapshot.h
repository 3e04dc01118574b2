// Writing a checkpoint.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/output/run_folder/manifest.h"

namespace keel {

// One rank's share of a checkpoint.
struct Snapshot {
  // Copies the tensors to the host, so that training can go on while they are written.
  void Detach();

  // All ranks call this together, and get the same error. On one, the run's other checkpoints are
  // as they were.
  absl::Status Write(const fs::path& run, int64_t keep, const Group& ranks) const;

  std::map<std::string, Region> regions;      // By parameter.
  std::map<std::string, at::Tensor> tensors;  // Flat, of one type, by their names in the shard.

  // These are taken from the first rank.
  Manifest manifest;  // Without its files.
  std::map<std::string, at::Tensor> trainer_state;
  std::map<std::string, std::string> model_files;
};

}  // namespace keel
