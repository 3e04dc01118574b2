#include "framework/runtime/checkpoint/snapshot.h"

#include <ATen/ATen.h>
#include <absl/strings/str_format.h>

#include "framework/compute/collectives/agreement.h"
#include "framework/output/run_folder/checkpoint_folders.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/checkpoint/checkpoint.h"
#include "framework/runtime/launch/diagnosis.h"
#include "framework/runtime/weights/model_folder.h"

namespace keel {
namespace {

// Returns the shard's entry in the manifest as text, or "" if the rank has nothing to write.
absl::StatusOr<std::string> WriteShard(const Snapshot& snapshot, const fs::path& folder, int rank) {
  if (snapshot.tensors.empty()) return "";
  for (const auto& [name, tensor] : snapshot.tensors) {
    if (!AllFinite(tensor)) return RunError("training diverged: ", name, " is not finite");
  }
  const std::string name = absl::StrFormat("shard-%05d.safetensors", rank);
  KEEL_RETURN_IF_ERROR(CreateFolders(folder));
  KEEL_RETURN_IF_ERROR(WriteSafetensors(folder / name, snapshot.tensors,
                                        snapshot.tensors.begin()->second.scalar_type()));
  KEEL_ASSIGN_OR_RETURN(StoredFile file, StoredFile::Of(folder, name));
  file.regions = snapshot.regions;
  return file.ToText();
}

absl::Status WriteTheRest(const Snapshot& snapshot, const fs::path& folder,
                          const std::vector<std::string>& shards) {
  Manifest manifest = snapshot.manifest;
  for (const std::string& shard : shards) {
    if (!shard.empty()) manifest.files.push_back(StoredFile::FromText(shard));
  }
  std::vector<std::string> names;
  if (!snapshot.trainer_state.empty()) {
    KEEL_RETURN_IF_ERROR(WriteSafetensors(folder / names.emplace_back(kTrainerStateFile),
                                          snapshot.trainer_state, at::kDouble));
  }
  KEEL_RETURN_IF_ERROR(WriteModelFiles(folder / kModelFilesPrefix, snapshot.model_files));
  for (const auto& [name, contents] : snapshot.model_files)
    names.push_back(absl::StrCat(kModelFilesPrefix, name));
  for (const std::string& name : names) {
    KEEL_ASSIGN_OR_RETURN(manifest.files.emplace_back(), StoredFile::Of(folder, name));
  }
  return manifest.Write(folder);
}

}  // namespace

void Snapshot::Detach() {
  for (std::map<std::string, at::Tensor>* named : {&tensors, &trainer_state}) {
    for (auto& [name, tensor] : *named) {
      tensor = tensor.detach().to(tensor.options().device(at::kCPU), /*non_blocking=*/false,
                                  /*copy=*/true);
    }
  }
}

absl::Status Snapshot::Write(const fs::path& run, const RunOwner& owner, int64_t keep,
                             const Group& ranks) const {
  KEEL_RETURN_IF_ERROR(Agree(ranks, owner.Check()));
  const fs::path folder = PartialCheckpoint(run, manifest.step);
  const absl::StatusOr<std::string> shard = WriteShard(*this, folder, ranks.rank());
  absl::Status status = Agree(ranks, shard.status());
  const std::vector<std::string> shards = GatherText(ranks, shard.value_or(""));
  // Each part of the writing can take long, so the owner is checked again after it.
  KEEL_RETURN_IF_ERROR(Agree(ranks, owner.Check()));
  if (ranks.rank() == 0 && status.ok()) status = WriteTheRest(*this, folder, shards);
  KEEL_RETURN_IF_ERROR(Agree(ranks, owner.Check()));
  if (ranks.rank() == 0) {
    if (status.ok()) status = PublishCheckpoint(run, manifest.step, keep, spared_step);
    std::error_code ignored;
    fs::remove_all(folder, ignored);  // On a full disk, this frees the space.
  }
  status = Agree(ranks, status);
  if (status.ok()) return status;
  return OfAllRanks(RunError("the checkpoint of step ", manifest.step, " was not saved: ",
                             status.message(), ". Earlier checkpoints are intact"));
}

}  // namespace keel
