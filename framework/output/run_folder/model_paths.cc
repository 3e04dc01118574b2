#include "framework/output/run_folder/model_paths.h"

#include "framework/output/run_folder/checkpoint_folders.h"
#include "framework/output/run_folder/manifest.h"
#include "framework/output/run_folder/run_folder.h"

namespace keel {

// Other programs also leave a manifest.json in model folders, but a checkpoint has no config.json.
bool IsCheckpointFolder(const fs::path& path) {
  return Exists(path / kManifestFile) && !Exists(path / "config.json");
}

fs::path RunOfModel(const fs::path& path) {
  if (!path.is_absolute()) return {};
  std::error_code error;
  fs::path folder = fs::weakly_canonical(path, error);
  if (error) return {};
  if (!folder.has_filename()) folder = folder.parent_path();
  if (IsRunFolder(folder)) return folder;

  fs::path run = folder.parent_path();
  if (run == CheckpointsOfRun(run.parent_path()) && IsCheckpointFolder(folder)) {
    run = run.parent_path();
  } else if (folder != ModelFolderOfRun(run)) {
    return {};
  }
  if (!IsRunFolder(run)) return {};
  return run;
}

bool IsModelOfRun(const fs::path& path, const fs::path& run) {
  std::error_code either_is_missing;
  return fs::equivalent(RunOfModel(path), run, either_is_missing);
}

Identity IdentityOfModel(const fs::path& path) {
  const fs::path run = RunOfModel(path);
  if (run.empty()) return {};
  const absl::StatusOr<Manifest> manifest = Manifest::Read(
      IsCheckpointFolder(path) ? path : CheckpointFolder(run, StepOfFinalModel(run)));
  return manifest.ok() ? manifest->identity : Identity();
}

}  // namespace keel
