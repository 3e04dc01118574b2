#include "framework/runtime/checkpoint/checkpoint_model.h"

#include <algorithm>
#include <memory>
#include <optional>

#include <ATen/ATen.h>

#include "framework/core/base/digest.h"
#include "framework/output/run_folder/model_paths.h"
#include "framework/runtime/checkpoint/checkpoint.h"

namespace keel {
namespace {

absl::StatusOr<WeightSource> WeightsOfCheckpoint(const Checkpoint& checkpoint,
                                                 const Architecture& architecture,
                                                 const WeightExceptions& exceptions) {
  const Model model = architecture.Build({});
  for (const Parameter& parameter : model.parameters()) {
    const NamedShape wanted = {parameter.name, parameter.shape};
    if (exceptions.made.contains(wanted.name) ||
        std::ranges::count(checkpoint.manifest().parameters, wanted) > 0)
      continue;
    return InputError(checkpoint.folder().string(), " lacks ", wanted.name,
                      " in the shape that its config.json implies");
  }
  return WeightSource([checkpoint, made = exceptions.made,
                       fresh = RandomWeights(exceptions.seed)](const Parameter& parameter) {
    if (made.contains(parameter.name)) return fresh(parameter);
    const Region all = {.elements = {0, c10::multiply_integers(parameter.shape)}};
    const at::Tensor flat = checkpoint.Read(kWeightsPrefix, {parameter.name, parameter.shape}, all);
    return parameter.shard.PartOf(flat.view(parameter.shape));
  });
}

}  // namespace

absl::StatusOr<ModelSource> OpenCheckpointAsModel(const fs::path& folder) {
  const absl::StatusOr<Manifest> manifest = Manifest::Read(folder);
  if (!manifest.ok()) return InputError(manifest.status().message());
  Digest digest;
  for (const StoredFile& file : manifest->files) {
    if (!file.regions.empty()) digest.Add(file.checksum);
  }
  KEEL_ASSIGN_OR_RETURN(const ModelSource source, ModelSource::Open(folder / kModelFilesPrefix));

  // Verifying the checksums reads every file, so the copies of this source do it only once.
  const auto verified = std::make_shared<std::optional<Checkpoint>>();
  const auto open_weights =
      [folder, verified](const Architecture& architecture,
                         const WeightExceptions& exceptions) -> absl::StatusOr<WeightSource> {
    std::optional<Checkpoint>& checkpoint = *verified;
    if (checkpoint) return WeightsOfCheckpoint(*checkpoint, architecture, exceptions);
    const absl::StatusOr<Checkpoint> opened = Checkpoint::Open(folder);
    if (!opened.ok()) return InputError(opened.status().message());
    return WeightsOfCheckpoint(checkpoint.emplace(*opened), architecture, exceptions);
  };
  return source.WithWeights(open_weights, digest.Hex());
}

absl::StatusOr<ModelSource> OpenModel(std::string_view key, const std::string& path,
                                      HubFiles files) {
  const absl::StatusOr<fs::path> folder = FindModelFolder(path, files);
  if (!folder.ok()) return WithContext(folder.status(), key);
  return IsCheckpointFolder(*folder) ? OpenCheckpointAsModel(*folder) : ModelSource::Open(*folder);
}

}  // namespace keel
