// The tensorboard logger, which appends each logged step to an event file in the run's tensorboard/
// folder, without buffering.

#include <algorithm>
#include <map>
#include <optional>
#include <system_error>

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>

#include "framework/core/registry/registry.h"
#include "framework/output/loggers/best_effort_logger.h"
#include "framework/output/loggers/event_file.h"

namespace keel {
namespace {

constexpr std::string_view kFolder = "tensorboard";
// A file's name has a Unix timestamp between these two parts. TensorBoard reads files in name
// order.
constexpr std::string_view kNameStart = "events.out.tfevents.";
constexpr std::string_view kNameEnd = ".keel";

double Now() { return absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()); }

// TensorBoard joins all files in a folder into one curve, so the events of an earlier attempt move
// to the attempt-N/ folder that holds its log.
absl::Status MoveEarlierEventsAside(const fs::path& run) {
  if (!IsFolder(run / kFolder)) return absl::OkStatus();
  const auto attempt = [&](int number) { return run / absl::StrCat("attempt-", number); };
  int latest = 1;
  while (Exists(attempt(latest + 1)) || Exists(attempt(latest) / kFolder)) ++latest;
  KEEL_RETURN_IF_ERROR(CreateFolders(attempt(latest)));
  return Rename(run / kFolder, attempt(latest) / kFolder);
}

// Returns Keel's event files, keyed by their timestamps.
absl::StatusOr<std::map<int64_t, fs::path>> ListEventFiles(const fs::path& folder) {
  std::map<int64_t, fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    std::string_view digits = name;
    if (!absl::ConsumePrefix(&digits, kNameStart) || !absl::ConsumeSuffix(&digits, kNameEnd))
      continue;
    if (int64_t stamp = 0; absl::SimpleAtoi(digits, &stamp)) files[stamp] = entry->path();
  }
  if (error) return RunError("cannot list ", folder.string(), ": ", error.message());
  return files;
}

absl::Status DropEventsFrom(int64_t step, const fs::path& path) {
  KEEL_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
  const size_t kept = BytesBeforeStep(file.bytes(), step);
  if (kept == file.bytes().size()) return absl::OkStatus();
  std::error_code error;
  fs::resize_file(path, kept, error);
  return error ? RunError("cannot shorten ", path.string(), ": ", error.message()) : SyncFile(path);
}

class TensorBoardLogger : public BestEffortLogger {
 public:
  TensorBoardLogger() : BestEffortLogger("tensorboard") {}

 private:
  absl::Status Start(const Run& run) override {
    if (run.first_step == 1) KEEL_RETURN_IF_ERROR(MoveEarlierEventsAside(run.folder));
    const fs::path folder = run.folder / kFolder;
    KEEL_RETURN_IF_ERROR(CreateFolders(folder));
    KEEL_ASSIGN_OR_RETURN(const auto earlier_files, ListEventFiles(folder));
    int64_t stamp = absl::ToUnixSeconds(absl::Now());
    for (const auto& [earlier_stamp, path] : earlier_files) {
      KEEL_RETURN_IF_ERROR(DropEventsFrom(run.first_step, path));
      stamp = std::max(stamp, earlier_stamp + 1);
    }
    const std::string name = absl::StrCat(kNameStart, stamp, kNameEnd);
    KEEL_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(folder / name));
    return file_.emplace(std::move(file)).Append(OpeningRecords(Now(), run.first_step));
  }

  absl::Status Send(const Metrics& metrics) override {
    return file_ ? file_->Append(StepRecord(Now(), metrics)) : RunError("it is not open");
  }

  absl::Status Store() override { return file_ ? file_->Sync() : absl::OkStatus(); }

  std::optional<OutputFile> file_;
};
KEEL_REGISTER(Logger, "tensorboard", TensorBoardLogger,
              "Writes TensorBoard event files to tensorboard/ in the run folder");

}  // namespace
}  // namespace keel
