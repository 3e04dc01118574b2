#include "framework/runtime/job/training_reference.h"

#include "framework/output/run_folder/attempt.h"
#include "framework/output/run_folder/model_paths.h"
#include "framework/output/run_folder/run_folder.h"

namespace keel {

absl::StatusOr<std::optional<TrainingReference>> TrainingReference::Find(const Settings& settings) {
  TrainingReference found = {.run = RunOfModel(settings.model.trained_path())};
  const std::string& named = settings.model.reference_path;
  if (found.run.empty() || !Exists(found.run / kConfigFile)) return std::nullopt;
  if (!named.empty() && !IsModelOfRun(named, found.run)) return std::nullopt;

  KEEL_ASSIGN_OR_RETURN(Config config, Config::Load(found.run / kConfigFile));
  found.digest = IdentityOfModel(settings.model.trained_path())["reference.weights"];
  const absl::StatusOr<LossSum> loss = LossSum::Read(config.Section("loss"));
  if (found.digest.empty() && !(loss.ok() && loss->uses_frozen_model())) return std::nullopt;
  KEEL_ASSIGN_OR_RETURN(const ModelSettings trained, ModelSettings::Read(config));
  // A config that extended the run with its own final model names that folder too, and does not
  // mean the present model by it.
  if (!named.empty() && named != trained.reference_path) return std::nullopt;

  found.path = trained.reference_path.empty() ? trained.path : trained.reference_path;
  if (trained.reference_path.empty()) found.adapter_path = trained.lora.path;
  if (IsModelOfRun(found.path, found.run)) {
    found.path = ReplacedModelOfRun(found.run).string();
    if (found.path.empty()) {
      return InputError("the run in ", found.run.string(),
                        " trained against its own earlier model, ",
                        "which is no longer in any attempt-N/ folder; set reference.path");
    }
  } else if (found.path.empty() && trained.from_sizes) {
    EngineSettings unused;
    const uint64_t seed = RunSettings::Read(config.Section("run"), unused).seed;
    KEEL_ASSIGN_OR_RETURN(found.from_sizes,
                          trained.from_sizes->Pinned(seed, settings.data.cache_folder));
  }
  return std::optional(std::move(found));
}

absl::Status TrainingReference::CheckUnchanged(const ModelSource& opened,
                                               const fs::path& cache_folder) const {
  if (digest.empty()) return absl::OkStatus();
  // The seed is unused, since random weights have been pinned to the run's seed.
  KEEL_ASSIGN_OR_RETURN(const std::string present, opened.WeightsDigest(/*seed=*/0, cache_folder));
  if (present == digest) return absl::OkStatus();
  return InputError("model.path was trained against a reference with other weights than ",
                    path.empty() ? "the run's initial model" : path,
                    " has now; set reference.path");
}

}  // namespace keel
