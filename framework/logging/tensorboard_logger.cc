// An event file in the run's tensorboard/, with each logged step written at once.

#include <optional>

#include <absl/time/clock.h>

#include "framework/logging/best_effort_logger.h"
#include "framework/logging/event_file.h"
#include "framework/registry/registry.h"

namespace keel {
namespace {

constexpr std::string_view kFolder = "tensorboard";

double Now() { return absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()); }

// TensorBoard joins all files in a folder into one curve, so old ones follow their attempt's log.
absl::Status MoveEarlierEventsAside(const fs::path& run) {
  if (!IsFolder(run / kFolder)) return absl::OkStatus();
  const auto attempt = [&](int number) { return run / absl::StrCat("attempt-", number); };
  int latest = 1;
  while (Exists(attempt(latest + 1)) || Exists(attempt(latest) / kFolder)) ++latest;
  KEEL_RETURN_IF_ERROR(CreateFolders(attempt(latest)));
  return Rename(run / kFolder, attempt(latest) / kFolder);
}

class TensorBoardLogger : public BestEffortLogger {
 public:
  TensorBoardLogger() : BestEffortLogger("tensorboard") {}

 private:
  absl::Status Start(const Run& run) override {
    KEEL_RETURN_IF_ERROR(MoveEarlierEventsAside(run.folder));
    KEEL_RETURN_IF_ERROR(CreateFolders(run.folder / kFolder));
    const std::string name =
        absl::StrCat("events.out.tfevents.", absl::ToUnixSeconds(absl::Now()), ".keel");
    KEEL_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(run.folder / kFolder / name));
    return file_.emplace(std::move(file)).Append(OpeningRecords(Now()));
  }

  absl::Status Send(const Metrics& metrics) override {
    return file_ ? file_->Append(StepRecord(Now(), metrics)) : RunError("it is not open");
  }

  std::optional<OutputFile> file_;
};
KEEL_REGISTER(Logger, "tensorboard", TensorBoardLogger, "TensorBoard's events, in tensorboard/");

}  // namespace
}  // namespace keel
