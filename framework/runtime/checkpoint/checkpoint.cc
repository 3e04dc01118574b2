#include "framework/runtime/checkpoint/checkpoint.h"

#include <cmath>

#include <ATen/ATen.h>

#include "framework/compute/collectives/agreement.h"
#include "framework/output/run_folder/checkpoint_folders.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/checkpoint/regions.h"

namespace keel {

absl::Status Checkpoint::Load(const Group& ranks) {
  KEEL_ASSIGN_OR_RETURN(manifest_, Manifest::Read(folder_));
  const std::vector<StoredFile>& files = manifest_.files;
  for (size_t i = ranks.rank(); i < files.size(); i += ranks.size()) {
    KEEL_RETURN_IF_ERROR(files[i].Check(folder_));
  }
  return absl::OkStatus();
}

absl::StatusOr<Checkpoint> Checkpoint::Open(const fs::path& folder, const Group& ranks) {
  Checkpoint opened;
  opened.folder_ = folder;
  KEEL_RETURN_IF_ERROR(Agree(ranks, opened.Load(ranks)));
  const std::vector<StoredFile>& files = opened.manifest_.files;
  for (size_t i = 0; i < files.size(); ++i) {
    if (files[i].regions.empty()) continue;
    KEEL_ASSIGN_OR_RETURN(opened.shards_[i], SafetensorsFile::Open(folder / files[i].name));
  }
  KEEL_CHECK(!opened.shards_.empty());
  return opened;
}

absl::StatusOr<Checkpoint> Checkpoint::OpenFirstWhole(const fs::path& run,
                                                      const std::vector<int64_t>& steps,
                                                      const Group& ranks, const Warn& warn) {
  for (const int64_t step : steps) {
    absl::StatusOr<Checkpoint> opened = Open(CheckpointFolder(run, step), ranks);
    if (opened.ok() && opened->manifest_.step != step) {
      return InputError(opened->folder_.string(), " holds the checkpoint of step ",
                        opened->manifest_.step, "; name it ",
                        CheckpointFolder(run, opened->manifest_.step).filename().string());
    }
    if (!IsDamage(opened.status())) return opened;
    warn(absl::StrCat("the checkpoint of step ", step,
                      " is damaged, and is passed over: ", opened.status().message()));
  }
  return InputError("no checkpoint in ", CheckpointsOfRun(run).string(),
                    " is whole; restore one, or start again in another run.dir");
}

at::Tensor Checkpoint::Read(std::string_view prefix, const NamedShape& parameter,
                            const Region& region) const {
  const at::Tensor whole = at::empty(parameter.shape, type());
  PutRegion(whole, region, at::full({region.elements.size()}, NAN, type()));
  for (const auto& [index, shard] : shards_) {
    const std::map<std::string, Region>& regions = manifest_.files[index].regions;
    const auto stored = regions.find(parameter.name);
    if (stored == regions.end() || !MayOverlap(stored->second, region, parameter.shape)) continue;
    PutRegion(whole, stored->second,
              Aligned(shard.tensors().at(absl::StrCat(prefix, parameter.name))));
    shard.DropPages();
  }
  at::Tensor flat = TakeRegion(whole, region);
  // A checkpoint never holds NaN, so a NaN here is an element that no shard covers.
  KEEL_CHECK(!flat.isnan().any().item<bool>());
  return flat;
}

absl::StatusOr<std::map<std::string, at::Tensor>> Checkpoint::ReadTrainerState() const {
  std::map<std::string, at::Tensor> state;
  if (std::ranges::count(manifest_.files, kTrainerStateFile, &StoredFile::name) == 0) return state;
  KEEL_ASSIGN_OR_RETURN(const auto file, SafetensorsFile::Open(folder_ / kTrainerStateFile));
  for (const auto& [name, tensor] : file.tensors()) state[name] = Aligned(tensor).clone();
  return state;
}

absl::StatusOr<std::map<std::string, std::string>> Checkpoint::ReadModelFiles() const {
  std::map<std::string, std::string> contents;
  for (const StoredFile& file : manifest_.files) {
    if (!file.name.starts_with(kModelFilesPrefix)) continue;
    KEEL_ASSIGN_OR_RETURN(contents[file.name.substr(kModelFilesPrefix.size())],
                          ReadFile(folder_ / file.name));
  }
  return contents;
}

}  // namespace keel
