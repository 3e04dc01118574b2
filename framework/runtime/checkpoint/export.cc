#include "framework/runtime/checkpoint/export.h"

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/device/float_types.h"
#include "framework/core/base/status_line.h"
#include "framework/core/base/text.h"
#include "framework/output/run_folder/checkpoint_folders.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/checkpoint/checkpoint.h"
#include "framework/runtime/checkpoint/export_parts.h"
#include "framework/runtime/weights/adapter_folder.h"
#include "framework/runtime/weights/model_folder.h"
#include "framework/runtime/weights/weight_files.h"

namespace keel {
namespace {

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

absl::StatusOr<StoredModel> FromCheckpoint(const Checkpoint& checkpoint) {
  StoredModel stored = {{checkpoint.manifest().parameters}, checkpoint.type()};
  stored.model.read = [checkpoint](const NamedShape& parameter) {
    const Region all = {.elements = {0, c10::multiply_integers(parameter.shape)}};
    return checkpoint.Read(kWeightsPrefix, parameter, all);
  };
  KEEL_ASSIGN_OR_RETURN(stored.model.files, checkpoint.ReadModelFiles());
  return stored;
}

// The weights to export are in a checkpoint, or else in a model's or an adapter's folder.
struct ExportSource {
  static absl::StatusOr<ExportSource> Of(const absl::StatusOr<Checkpoint>& checkpoint) {
    if (!checkpoint.ok()) return InputError(checkpoint.status().message());
    return ExportSource{checkpoint->folder(), *checkpoint};
  }

  fs::path folder;
  std::optional<Checkpoint> checkpoint;
};

absl::StatusOr<ExportSource> FindStep(const fs::path& run, int64_t wanted) {
  const std::vector<int64_t> steps = ListCheckpoints(run);
  if (std::ranges::count(steps, wanted) > 0)
    return ExportSource::Of(Checkpoint::Open(CheckpointFolder(run, wanted)));
  std::vector<std::string> kept(steps.size());
  std::ranges::transform(steps, kept.rbegin(), [](int64_t step) { return absl::StrCat(step); });
  return InputError(run.string(), " has no checkpoint of step ", wanted, "; it has ",
                    kept.empty() ? "none" : ListOf(kept, "and"));
}

absl::StatusOr<ExportSource> FindBest(const fs::path& run, std::ostream& notes) {
  for (const int64_t step : ListCheckpoints(run)) {
    const absl::StatusOr<Manifest> manifest = Manifest::Read(CheckpointFolder(run, step));
    if (!manifest.ok()) return InputError(manifest.status().message());
    const std::optional<BestEvaluation>& best = manifest->best;
    if (!best) break;
    notes << Labelled("note", absl::StrCat("the best ", best->metric, " was ", best->value,
                                           ", at step ", best->step))
          << "\n";
    return FindStep(run, best->step);
  }
  return InputError(run.string(), " has no best checkpoint; checkpoint.keep_best keeps one");
}

absl::StatusOr<ExportSource> Find(const ExportRequest& request, std::ostream& notes) {
  const fs::path& source = request.source;
  if (Exists(source / kManifestFile) || HoldsAdapter(source)) {
    if (request.step || request.best) {
      return InputError(request.best ? "--best" : "--step", " is for a run folder, and this is ",
                        HoldsAdapter(source) ? "an adapter" : "a checkpoint");
    }
    return HoldsAdapter(source) ? ExportSource{source} : ExportSource::Of(Checkpoint::Open(source));
  }
  KEEL_RETURN_IF_ERROR(CheckRunFormat(source));
  if (request.best) return FindBest(source, notes);
  if (request.step) return FindStep(source, *request.step);
  const std::vector<int64_t> steps = ListCheckpoints(source);
  if (steps.empty() || IsFolder(ModelFolderOfRun(source))) {
    KEEL_ASSIGN_OR_RETURN(const fs::path folder, FinishedModelOfRun(source));
    return ExportSource{folder};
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
  return ExportSource::Of(newest);
}

absl::StatusOr<StoredModel> Read(const ExportSource& source, const ExportRequest& request) {
  const std::string path = fs::absolute(source.folder);
  if (request.adapter) return AdapterAlone(path);
  if (source.checkpoint ? source.checkpoint->manifest().base.has_value() : HoldsAdapter(path))
    return MergedWithBase(path, request.base);
  if (!request.base.empty()) return InputError("--base has no use: ", path, " has all its weights");
  return source.checkpoint ? FromCheckpoint(*source.checkpoint) : FromFinalModel(source.folder);
}

}  // namespace

absl::Status Export(const ExportRequest& request, std::ostream& notes) {
  const fs::path& out = request.out;
  if (Exists(out) && (!IsFolder(out) || !fs::is_empty(out))) {
    return InputError(out.string(), " exists and is not an empty folder");
  }
  KEEL_ASSIGN_OR_RETURN(const ExportSource source, Find(request, notes));
  KEEL_ASSIGN_OR_RETURN(const StoredModel stored, Read(source, request));
  if (!stored.note.empty()) notes << Labelled("note", stored.note) << "\n";
  const at::ScalarType type = request.type.empty() ? stored.type : TypeNamed(request.type);
  const auto fill = [&](const fs::path& folder) {
    return request.adapter ? WriteAdapterFolder(folder, stored.model, type)
                           : WriteModelFolder(folder, stored.model, type, request.shard_bytes);
  };
  // An existing folder may be a mount point or someone's working directory, so it is filled in
  // place and not replaced.
  return Exists(out) ? fill(out) : PublishFolder(out, fill);
}

}  // namespace keel
