#include "framework/runtime/checkpoint/checkpoint_model.h"

#include <algorithm>
#include <memory>
#include <optional>

#include <ATen/ATen.h>

#include "framework/compute/kernels/shards.h"
#include "framework/core/base/digest.h"
#include "framework/runtime/checkpoint/checkpoint.h"

namespace keel {

TrainedWeights WeightsOfCheckpoint(const fs::path& folder, const Manifest& manifest) {
  Digest digest;
  for (const StoredFile& file : manifest.files) {
    if (!file.regions.empty()) digest.Add(file.checksum);
  }
  // Verifying the checksums reads every file, so the copies of the result do it only once.
  const auto verified = std::make_shared<std::optional<Checkpoint>>();
  const auto open = [folder, verified]() -> absl::StatusOr<WeightSource> {
    std::optional<Checkpoint>& kept = *verified;
    if (!kept) {
      const absl::StatusOr<Checkpoint> opened = Checkpoint::Open(folder);
      if (!opened.ok()) return InputError(opened.status().message());
      kept = *opened;
    }
    return WeightSource([checkpoint = *kept](const Parameter& parameter) {
      const Region all = {.elements = {0, c10::multiply_integers(parameter.shape)}};
      const at::Tensor flat =
          checkpoint.Read(kWeightsPrefix, {parameter.name, parameter.shape}, all);
      return ShardOf(parameter, flat.view(parameter.shape));
    });
  };
  return {folder / kModelFilesPrefix, manifest.parameters, digest.Hex(), open};
}

absl::StatusOr<ModelSource> WholeModelOf(const TrainedWeights& checkpoint) {
  KEEL_ASSIGN_OR_RETURN(const ModelSource source, ModelSource::Open(checkpoint.folder));
  const auto open = [checkpoint](
                        const Architecture& architecture,
                        const WeightExceptions& exceptions) -> absl::StatusOr<WeightSource> {
    KEEL_ASSIGN_OR_RETURN(const WeightSource stored, checkpoint.open());
    const Model model = architecture.Build({});
    for (const Parameter& parameter : model.parameters()) {
      const NamedShape wanted = {parameter.name, parameter.shape};
      if (exceptions.made.contains(wanted.name) ||
          std::ranges::count(checkpoint.parameters, wanted) > 0)
        continue;
      return InputError(checkpoint.folder.parent_path().parent_path().string(), " lacks ",
                        wanted.name, " in the shape that its config.json implies");
    }
    return WeightSource([stored, made = exceptions.made,
                         fresh = RandomWeights(exceptions.seed)](const Parameter& parameter) {
      return made.contains(parameter.name) ? fresh(parameter) : stored(parameter);
    });
  };
  return source.WithWeights(open, checkpoint.digest);
}

}  // namespace keel
