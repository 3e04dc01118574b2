#include "framework/output/run_folder/owner.h"

#include <random>
#include <string_view>

#include <absl/strings/str_format.h>

namespace keel {
namespace {

// The token is not in run.lock, because SMB refuses to read a file that is locked.
constexpr std::string_view kOwnerFile = "run.owner";

}  // namespace

absl::StatusOr<RunOwner> RunOwner::Claim(const fs::path& run) {
  std::random_device random;
  std::string token = absl::StrFormat("%08x%08x%08x\n", random(), random(), random());
  KEEL_RETURN_IF_ERROR(WriteFile(run / kOwnerFile, token));
  return RunOwner(run, std::move(token));
}

void RunOwner::Release() const {
  std::error_code ignored;
  if (!token_.empty() && Check().ok()) fs::remove(run_ / kOwnerFile, ignored);
}

absl::Status RunOwner::Check() const {
  if (token_.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> found = ReadFile(run_ / kOwnerFile);
  if (found.ok() && *found == token_) return absl::OkStatus();
  // This code marks a failure of the whole job, for which no rank is blamed.
  return absl::FailedPreconditionError(absl::StrCat(
      run_.string(), " is no longer this job's run folder, so the job stops and saves nothing: ",
      found.ok() ? "another job has taken the folder"
                 : absl::StrCat("the folder was removed, moved or used by another job (",
                                found.status().message(), ")")));
}

}  // namespace keel
