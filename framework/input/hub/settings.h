// The environment variables that huggingface_hub reads, with its defaults.
#pragma once

#include <string>

#include <absl/time/time.h>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

struct HubSettings {
  // A variable that is empty counts as unset.
  static absl::StatusOr<HubSettings> FromEnvironment();

  fs::path cache;
  bool offline = false;
  std::string endpoint;     // With no slash at the end.
  std::string token;        // Empty without a login.
  std::string ca_file;      // Empty for libcurl's own.
  int timeout_seconds = 0;  // For a connection to open, or a stalled one to move.
  absl::Duration first_retry_wait = absl::Milliseconds(500);
};

}  // namespace keel
