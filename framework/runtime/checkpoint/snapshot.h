// Writing a checkpoint.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/output/run_folder/manifest.h"
#include "framework/output/run_folder/owner.h"

namespace keel {

// One rank's share of a checkpoint.
struct Snapshot {
  // Copies the tensors to host memory, so that training can continue while they are written.
  void Detach();

  // Writes and publishes the checkpoint, and keeps the newest `keep`. All ranks must call this
  // together, and all get the same error. After an error, the run's other checkpoints are
  // unchanged. If `owner` has lost the folder on any rank, no rank writes or removes anything more.
  absl::Status Write(const fs::path& run, const RunOwner& owner, int64_t keep,
                     const Group& ranks) const;

  std::map<std::string, Region> regions;      // By parameter name.
  std::map<std::string, at::Tensor> tensors;  // Flat tensors of one dtype, by name in the shard.

  // Only rank 0's values of these fields are written.
  Manifest manifest;  // Write adds the list of files.
  std::map<std::string, at::Tensor> trainer_state;
  std::map<std::string, std::string> model_files;
  int64_t spared_step = 0;  // The checkpoint of this step is kept besides the newest.
};

}  // namespace keel
