// Tells whether a run folder still belongs to the job that locked it.
#pragma once

#include <string>
#include <utility>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

// A lock stays with the file that was locked. If the run folder is removed or renamed, another job
// can therefore lock a new folder at the same path. To notice that, the job that takes the lock
// leaves a random token in the folder, and looks for it before each write.
class RunOwner {
 public:
  // An owner that has no token, and whose Check always passes.
  RunOwner() = default;
  // Stands for the owner with this token, in another process than the one that called Claim.
  RunOwner(fs::path run, std::string token) : run_(std::move(run)), token_(std::move(token)) {}

  // Writes a new token into `run`, which the caller must have locked.
  static absl::StatusOr<RunOwner> Claim(const fs::path& run);
  // Removes the token, unless it is another job's.
  void Release() const;

  // Returns an error unless the folder at the run's path still holds the token.
  absl::Status Check() const;

  const std::string& token() const { return token_; }

 private:
  fs::path run_;
  std::string token_;
};

}  // namespace keel
