#include "framework/run/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <nlohmann/json.hpp>

#include "framework/base/json.h"
#include "framework/logging/logger.h"

namespace keel {
namespace {

constexpr int kFormatVersion = 1;
constexpr std::string_view kMarkerFile = "run.json";
constexpr std::string_view kConfigFile = "config.toml";
constexpr std::array kAttemptFiles = {kConfigFile, kMetricsFile, kTrainerStateFile};

absl::StatusOr<Descriptor> Lock(const fs::path& folder) {
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock.get() < 0) return InputError("cannot open the folder ", folder.string());
  // Some network file systems have no locks; only a lock that is held is a refusal.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return InputError("another job is using ", folder.string(), "; choose another run.dir");
  }
  return lock;
}

absl::StatusOr<fs::path> MoveAttemptAside(const fs::path& run) {
  fs::path aside;
  for (int number = 1; aside.empty() || Exists(aside); ++number) {
    aside = run / absl::StrCat("attempt-", number);
  }
  KEEL_RETURN_IF_ERROR(CreateFolders(aside));
  for (const std::string_view name : kAttemptFiles) {
    if (Exists(run / name)) KEEL_RETURN_IF_ERROR(Rename(run / name, aside / name));
  }
  return aside;
}

}  // namespace

absl::StatusOr<RunFolder> RunFolder::Start(const fs::path& path, std::string_view resolved_config) {
  if (const absl::Status made = CreateFolders(path); !made.ok()) {
    return InputError("run.dir: ", made.message());
  }
  RunFolder folder;
  KEEL_ASSIGN_OR_RETURN(folder.lock_, Lock(path));
  if (IsRunFolder(path)) {
    KEEL_RETURN_IF_ERROR(CheckRunFormat(path));
    if (Exists(ModelFolderOfRun(path))) {
      return InputError(path.string(),
                        " holds a finished run; choose another run.dir, or remove it");
    }
    if (Exists(path / kConfigFile) || Exists(path / kMetricsFile)) {
      KEEL_ASSIGN_OR_RETURN(folder.earlier_attempt_, MoveAttemptAside(path));
    }
  } else {
    for (const fs::path& file : {path / kConfigFile, path / kMetricsFile, path / kTrainerStateFile,
                                 ModelFolderOfRun(path), path / "config.json"}) {
      if (!Exists(file)) continue;
      return InputError(path.string(), " is not a run folder, and already holds ",
                        file.filename().string(), "; choose another run.dir");
    }
    const Json marker = {{"keel_run_format", kFormatVersion}};
    KEEL_RETURN_IF_ERROR(WriteFile(path / kMarkerFile, marker.dump() + "\n"));
  }
  KEEL_RETURN_IF_ERROR(WriteFile(path / kConfigFile, resolved_config));
  return folder;
}

bool IsRunFolder(const fs::path& path) { return Exists(path / kMarkerFile); }

absl::Status CheckRunFormat(const fs::path& run) {
  if (!IsFolder(run)) return InputError("there is no folder ", run.string());
  if (!IsRunFolder(run))
    return InputError(run.string(), " is not a run folder: it has no ", kMarkerFile);
  KEEL_ASSIGN_OR_RETURN(Json marker, ReadJsonObject(run / kMarkerFile));
  const Json& version = marker["keel_run_format"];
  if (version == kFormatVersion) return absl::OkStatus();
  return InputError((run / kMarkerFile).string(), " gives keel_run_format ", version.dump(),
                    ", and this release of Keel reads ", kFormatVersion);
}

fs::path ModelFolderOfRun(const fs::path& run) { return run / "model"; }

absl::StatusOr<fs::path> FinishedModelOfRun(const fs::path& run) {
  KEEL_RETURN_IF_ERROR(CheckRunFormat(run));
  if (IsFolder(ModelFolderOfRun(run))) return ModelFolderOfRun(run);
  return InputError("the run in ", run.string(), " has not finished, so it has no weights");
}

absl::Status PublishFolder(const fs::path& path,
                           const std::function<absl::Status(const fs::path&)>& fill) {
  fs::path target = fs::weakly_canonical(fs::absolute(path));
  if (!target.has_filename()) target = target.parent_path();
  const fs::path partial = absl::StrCat(target.string(), ".partial-", getpid());
  absl::Status status = CreateFolders(partial);
  if (status.ok()) status = fill(partial);
  if (status.ok()) status = Rename(partial, target);
  std::error_code ignored;
  fs::remove_all(partial, ignored);
  return status;
}

absl::Status ExportRun(const fs::path& run, const fs::path& out) {
  KEEL_ASSIGN_OR_RETURN(const fs::path model, FinishedModelOfRun(run));
  if (Exists(out) && (!IsFolder(out) || !fs::is_empty(out))) {
    return InputError(out.string(), " exists and is not an empty folder");
  }
  // config.json comes last, since a folder without it is no model.
  const auto copy_into = [&](const fs::path& folder) -> absl::Status {
    for (const fs::directory_entry& file : fs::recursive_directory_iterator(model)) {
      const fs::path name = file.path().lexically_relative(model);
      if (name == "config.json") continue;
      KEEL_RETURN_IF_ERROR(file.is_directory() ? CreateFolders(folder / name)
                                               : CopyFile(file.path(), folder / name));
    }
    return CopyFile(model / "config.json", folder / "config.json");
  };
  // A folder that exists may be a mount point, or someone's working folder, so it is not replaced.
  return Exists(out) ? copy_into(out) : PublishFolder(out, copy_into);
}

}  // namespace keel
