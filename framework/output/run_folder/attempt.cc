#include "framework/output/run_folder/attempt.h"

#include <map>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/output/loggers/logger.h"
#include "framework/output/run_folder/checkpoint_folders.h"
#include "framework/output/run_folder/run_folder.h"

namespace keel {
namespace {

// Returns the length of the log's complete lines for the steps up to `done`. Steps are in ascending
// order, so it scans from the end.
size_t LengthThrough(std::string_view log, int64_t done) {
  log = log.substr(0, log.rfind('\n') + 1);
  while (!log.empty()) {
    const size_t start = log.substr(0, log.size() - 1).rfind('\n') + 1;
    absl::StatusOr<Json> line = ParseJsonObject(log.substr(start));
    if (line.ok() && (*line)["step"].is_number() && (*line)["step"] <= done) break;
    log = log.substr(0, start);
  }
  return log.size();
}

// Removes the partial models and checkpoints that a killed job left behind.
void RemoveLeftovers(const fs::path& run) {
  std::vector<fs::path> leftovers;
  for (const fs::directory_entry& entry : fs::directory_iterator(run)) {
    if (entry.path().filename().string().starts_with("model.partial-")) leftovers.push_back(entry);
  }
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(CheckpointsOfRun(run), ignored)) {
    if (entry.path().extension() == ".partial") leftovers.push_back(entry);
  }
  for (const fs::path& leftover : leftovers) fs::remove_all(leftover, ignored);
}

// Returns the attempt-N/ folders by N, which puts them in the order in which they were made.
std::map<int64_t, fs::path> ListAttempts(const fs::path& run) {
  std::map<int64_t, fs::path> attempts;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(run, ignored)) {
    const std::string name = entry.path().filename().string();
    std::string_view digits = name;
    uint32_t number = 0;
    if (absl::ConsumePrefix(&digits, "attempt-") && absl::SimpleAtoi(digits, &number))
      attempts[number] = entry.path();
  }
  return attempts;
}

// An attempt-N/ folder, which is created when the first file moves into it.
class Archive {
 public:
  explicit Archive(fs::path run) : run_(std::move(run)) {}

  absl::Status Move(const fs::path& path) {
    if (!Exists(path)) return absl::OkStatus();
    KEEL_RETURN_IF_ERROR(Make());
    return Rename(path, folder_ / path.filename());
  }

  absl::Status MoveLinesAfter(int64_t done, const fs::path& path) {
    if (done == 0 || !Exists(path)) return Move(path);
    KEEL_ASSIGN_OR_RETURN(const MappedFile log, MappedFile::Open(path));
    const size_t kept = LengthThrough(log.bytes(), done);
    if (kept == log.bytes().size()) return absl::OkStatus();
    KEEL_RETURN_IF_ERROR(Make());
    KEEL_RETURN_IF_ERROR(WriteFile(folder_ / path.filename(), log.bytes().substr(kept)));
    fs::resize_file(path, kept);
    return absl::OkStatus();
  }

  const fs::path& folder() const { return folder_; }

 private:
  absl::Status Make() {
    if (!folder_.empty()) return absl::OkStatus();
    const std::map<int64_t, fs::path> earlier = ListAttempts(run_);
    folder_ = run_ / absl::StrCat("attempt-", earlier.empty() ? 1 : earlier.rbegin()->first + 1);
    return CreateFolders(folder_);
  }

  fs::path run_;
  fs::path folder_;
};

}  // namespace

absl::StatusOr<fs::path> BeginAttempt(const fs::path& run, int64_t done,
                                      std::string_view resolved_config) {
  RemoveLeftovers(run);
  Archive archive(run);
  KEEL_RETURN_IF_ERROR(archive.Move(ModelFolderOfRun(run)));
  KEEL_RETURN_IF_ERROR(archive.Move(run / kTrainerStateFile));
  for (const int64_t step : ListCheckpoints(run)) {
    if (step > done) KEEL_RETURN_IF_ERROR(archive.Move(CheckpointFolder(run, step)));
  }
  KEEL_RETURN_IF_ERROR(archive.MoveLinesAfter(done, run / kMetricsFile));
  KEEL_RETURN_IF_ERROR(archive.MoveLinesAfter(done, run / kSkippedFile));
  KEEL_RETURN_IF_ERROR(archive.MoveLinesAfter(done, run / kSamplesFile));
  if (!archive.folder().empty() || ReadFile(run / kConfigFile).value_or("") != resolved_config) {
    KEEL_RETURN_IF_ERROR(archive.Move(run / kConfigFile));
    KEEL_RETURN_IF_ERROR(WriteFile(run / kConfigFile, resolved_config));
  }
  return archive.folder();
}

std::vector<fs::path> ReplacedModelsOfRun(const fs::path& run) {
  std::vector<fs::path> models;
  for (const auto& [number, attempt] : ListAttempts(run)) {
    if (IsFolder(ModelFolderOfRun(attempt))) models.push_back(ModelFolderOfRun(attempt));
  }
  return models;
}

fs::path ReplacedModelOfRun(const fs::path& run) {
  const std::vector<fs::path> models = ReplacedModelsOfRun(run);
  return models.empty() ? fs::path() : models.back();
}

}  // namespace keel
