#include "framework/output/run_folder/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/partial_path.h"
#include "framework/output/loggers/logger.h"
#include "framework/output/run_folder/checkpoint_folders.h"

namespace keel {
namespace {

constexpr int kRunFormat = 1;
constexpr std::string_view kMarkerFile = "run.json";
constexpr std::string_view kLockFile = "run.lock";

absl::Status CheckNothingIsInTheWay(const fs::path& run) {
  for (const fs::path& file : {run / kConfigFile, run / kMetricsFile, run / kSamplesFile,
                               run / kSkippedFile, run / kTrainerStateFile, ModelFolderOfRun(run),
                               CheckpointsOfRun(run), run / "config.json"}) {
    if (!Exists(file)) continue;
    return InputError(run.string(), " is not a run folder, and already holds ",
                      file.filename().string(), "; choose another run.dir");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunLock::Lock(const fs::path& run, Descriptor file) {
  if (file.get() < 0) return InputError("run.dir: cannot write in ", run.string());
  is_enforced_ = flock(file.get(), LOCK_EX | LOCK_NB) == 0;
  if (!is_enforced_ && errno == EWOULDBLOCK) {
    return InputError("another job is using ", run.string(), "; choose another run.dir");
  }
  locks_.push_back(std::move(file));
  return absl::OkStatus();
}

// This takes two locks. The one on the folder leaves no file behind in a folder that is rejected,
// but NFS enforces it only within one host. The one on run.lock holds across hosts.
absl::StatusOr<RunLock> RunLock::Take(const fs::path& run) {
  if (run.empty()) return InputError("run.dir is empty");
  if (const absl::Status made = CreateFolders(run); !made.ok()) {
    return InputError("run.dir: ", made.message());
  }
  RunLock lock;
  KEEL_RETURN_IF_ERROR(
      lock.Lock(run, Descriptor(open(run.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC))));
  const bool is_new = !IsRunFolder(run);
  KEEL_RETURN_IF_ERROR(is_new ? CheckNothingIsInTheWay(run) : CheckRunFormat(run));
  KEEL_RETURN_IF_ERROR(lock.Lock(
      run, Descriptor(open((run / kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666))));
  if (is_new) {
    const Json marker = {{"keel_run_format", kRunFormat}};
    KEEL_RETURN_IF_ERROR(WriteFile(run / kMarkerFile, marker.dump() + "\n"));
  }
  KEEL_ASSIGN_OR_RETURN(lock.owner_, RunOwner::Claim(run));
  return lock;
}

bool IsRunFolder(const fs::path& path) { return Exists(path / kMarkerFile); }

absl::Status CheckRunFormat(const fs::path& run) {
  if (!IsFolder(run)) return InputError("there is no folder ", run.string());
  if (!IsRunFolder(run))
    return InputError(run.string(), " is not a run folder: it has no ", kMarkerFile);
  KEEL_ASSIGN_OR_RETURN(Json marker, ReadJsonObject(run / kMarkerFile));
  const Json& version = marker["keel_run_format"];
  if (version == kRunFormat) return absl::OkStatus();
  return InputError((run / kMarkerFile).string(), " gives keel_run_format ", version.dump(),
                    ", and this release of Keel reads ", kRunFormat);
}

fs::path ModelFolderOfRun(const fs::path& run) { return run / "model"; }

int64_t StepOfFinalModel(const fs::path& run) {
  const Json step = ReadJsonObject(run / kMarkerFile).value_or(Json::object())["model_step"];
  return step.is_number_integer() ? step.get<int64_t>() : 0;
}

absl::Status NoteStepOfFinalModel(const fs::path& run, int64_t step) {
  KEEL_ASSIGN_OR_RETURN(Json marker, ReadJsonObject(run / kMarkerFile));
  marker["model_step"] = step;
  return WriteFile(run / kMarkerFile, marker.dump() + "\n");
}

absl::StatusOr<fs::path> FinishedModelOfRun(const fs::path& run) {
  KEEL_RETURN_IF_ERROR(CheckRunFormat(run));
  if (IsFolder(ModelFolderOfRun(run))) return ModelFolderOfRun(run);
  return InputError("the run in ", run.string(), " has not finished",
                    ListCheckpoints(run).empty()
                        ? ", so it has no weights"
                        : "; name a folder in its checkpoints/ instead. `keel export` makes a "
                          "model folder of its last checkpoint");
}

absl::Status PublishFolder(const fs::path& path,
                           const std::function<absl::Status(const fs::path&)>& fill) {
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  if (!target.has_filename()) target = target.parent_path();
  const fs::path partial = UniquePartialPath(target);
  absl::Status status = CreateFolders(partial);
  if (status.ok()) status = fill(partial);
  if (status.ok()) status = SyncFolder(partial);
  if (status.ok()) status = Rename(partial, target);
  if (status.ok()) status = SyncFolder(target.parent_path());
  std::error_code ignored;
  fs::remove_all(partial, ignored);
  return status;
}

}  // namespace keel
