#include "framework/runtime/job/own_model.h"

#include "framework/output/run_folder/attempt.h"
#include "framework/output/run_folder/model_paths.h"
#include "framework/output/run_folder/run_folder.h"

namespace keel {
namespace {

// An adapter that has no tokenizer gives its base's folder, so its own path is checked too.
bool IsOwnModel(const Job& job, const ModelSource& model, bool is_initial) {
  const ModelSettings& named = job.settings.model;
  const auto is_own = [&](const fs::path& path) {
    return IsModelOfRun(path, job.settings.run.dir);
  };
  return is_own(model.folder()) || (is_initial ? is_own(named.path) || is_own(named.lora.path)
                                               : is_own(named.reference_path));
}

absl::Status FollowPath(std::string_view key, Purpose purpose, const fs::path& run,
                        std::string& path) {
  if (!IsModelOfRun(path, run)) return absl::OkStatus();
  if (IsCheckpointFolder(path)) {
    if (purpose != Purpose::kTrain) return absl::OkStatus();
    return InputError(key, " is a checkpoint in run.dir, which this run would delete; choose ",
                      "another run.dir, or make a copy with `keel export`");
  }
  if (IsFolder(ModelFolderOfRun(run))) return absl::OkStatus();
  if (const fs::path moved = ReplacedModelOfRun(run); !moved.empty()) path = moved.string();
  return absl::OkStatus();
}

}  // namespace

absl::Status FollowOwnModel(Purpose purpose, Settings& settings) {
  const fs::path& run = settings.run.dir;
  // An evaluation of an unfinished run must not fall back on an earlier model.
  if (purpose != Purpose::kEvaluate && purpose != Purpose::kGenerate)
    KEEL_RETURN_IF_ERROR(FollowPath("model.path", purpose, run, settings.model.path));
  KEEL_RETURN_IF_ERROR(FollowPath("lora.path", purpose, run, settings.model.lora.path));
  KEEL_RETURN_IF_ERROR(FollowPath("reference.path", purpose, run, settings.model.reference_path));
  KEEL_RETURN_IF_ERROR(FollowPath("data.chat_template", purpose, run, settings.data.chat_template));
  return FollowPath("data.tokenizer", purpose, run, settings.data.tokenizer);
}

absl::Status PinOwnReference(Job& job) {
  const Settings& settings = job.settings;
  if (!job.reference || !IsOwnModel(job, *job.reference, job.reference_is_initial_model))
    return absl::OkStatus();
  KEEL_ASSIGN_OR_RETURN(job.reference,
                        job.reference->Pinned(settings.run.seed, settings.data.cache_folder));
  return absl::OkStatus();
}

Identity WithoutOwnWeights(const Job& job, Identity identity) {
  if (IsOwnModel(job, job.model, /*is_initial=*/true)) identity.erase("model.weights");
  if (job.reference && IsOwnModel(job, *job.reference, job.reference_is_initial_model))
    identity.erase("reference.weights");
  return identity;
}

}  // namespace keel
