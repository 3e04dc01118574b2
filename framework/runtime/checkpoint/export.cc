#include "framework/runtime/checkpoint/export.h"

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/device/float_types.h"
#include "framework/core/base/status_line.h"
#include "framework/core/base/text.h"
#include "framework/output/run_folder/checkpoint_folders.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/checkpoint/checkpoint.h"
#include "framework/runtime/weights/model_folder.h"
#include "framework/runtime/weights/weight_files.h"

namespace keel {
namespace {

struct StoredModel {
  WholeModel model;
  at::ScalarType type = at::kFloat;
};

absl::StatusOr<StoredModel> FromFinalModel(const fs::path& folder) {
  KEEL_ASSIGN_OR_RETURN(const auto file, SafetensorsFile::Open(folder / kWeightsFile));
  StoredModel stored;
  for (const auto& [name, tensor] : file.tensors()) {
    if (!tensor.defined()) return InputError(folder.string(), ": ", Quoted(name), " is no float");
    stored.model.parameters.push_back({name, tensor.sizes().vec()});
    stored.type = tensor.scalar_type();
  }
  std::ranges::sort(stored.model.parameters, {}, [&](const NamedShape& parameter) {
    return file.tensors().at(parameter.name).const_data_ptr();
  });
  stored.model.read = [file](const NamedShape& parameter) {
    file.DropPages();
    return Aligned(file.tensors().at(parameter.name));
  };
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path name = entry.path().lexically_relative(folder);
    if (entry.is_directory() || name == kWeightsFile) continue;
    KEEL_ASSIGN_OR_RETURN(stored.model.files[name], ReadFile(entry));
  }
  return stored;
}

absl::StatusOr<StoredModel> FromCheckpoint(const absl::StatusOr<Checkpoint>& checkpoint) {
  if (!checkpoint.ok()) return InputError(checkpoint.status().message());
  StoredModel stored = {{checkpoint->manifest().parameters}, checkpoint->type()};
  stored.model.read = [saved = *checkpoint](const NamedShape& parameter) {
    const Region all = {.elements = {0, c10::multiply_integers(parameter.shape)}};
    return saved.Read(kWeightsPrefix, parameter, all);
  };
  KEEL_ASSIGN_OR_RETURN(stored.model.files, checkpoint->ReadModelFiles());
  return stored;
}

absl::StatusOr<StoredModel> Find(const ExportRequest& request, std::ostream& notes) {
  const fs::path& source = request.source;
  if (Exists(source / kManifestFile)) {
    if (request.step) return InputError("--step is for a run folder, and this is a checkpoint");
    return FromCheckpoint(Checkpoint::Open(source));
  }
  KEEL_RETURN_IF_ERROR(CheckRunFormat(source));
  const std::vector<int64_t> steps = ListCheckpoints(source);
  if (request.step) {
    if (std::ranges::count(steps, *request.step) > 0)
      return FromCheckpoint(Checkpoint::Open(CheckpointFolder(source, *request.step)));
    std::vector<std::string> kept(steps.size());
    std::ranges::transform(steps, kept.rbegin(), [](int64_t step) { return absl::StrCat(step); });
    return InputError(source.string(), " has no checkpoint of step ", *request.step, "; it has ",
                      kept.empty() ? "none" : ListOf(kept, "and"));
  }
  if (steps.empty() || IsFolder(ModelFolderOfRun(source))) {
    KEEL_ASSIGN_OR_RETURN(const fs::path folder, FinishedModelOfRun(source));
    return FromFinalModel(folder);
  }
  const auto newest = Checkpoint::OpenFirstWhole(source, steps, {}, [&](std::string_view warning) {
    notes << Labelled("warning", warning) << "\n";
  });
  if (newest.ok()) {
    notes << Labelled("note",
                      absl::StrCat("the run has not finished; this is the checkpoint of step ",
                                   newest->manifest().step))
          << "\n";
  }
  return FromCheckpoint(newest);
}

}  // namespace

absl::Status Export(const ExportRequest& request, std::ostream& notes) {
  const fs::path& out = request.out;
  if (Exists(out) && (!IsFolder(out) || !fs::is_empty(out))) {
    return InputError(out.string(), " exists and is not an empty folder");
  }
  KEEL_ASSIGN_OR_RETURN(const StoredModel stored, Find(request, notes));
  const auto fill = [&](const fs::path& folder) {
    return WriteModelFolder(folder, stored.model,
                            request.type.empty() ? stored.type : TypeNamed(request.type),
                            request.shard_bytes);
  };
  // An existing folder may be a mount point or someone's working directory, so it is filled in
  // place and not replaced.
  return Exists(out) ? fill(out) : PublishFolder(out, fill);
}

}  // namespace keel
