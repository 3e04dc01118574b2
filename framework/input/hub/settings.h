// Hub settings, read from the same environment variables as huggingface_hub, with the same
// defaults.
#pragma once

#include <string>

#include <absl/time/time.h>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"
#include "framework/input/hub/backoff.h"

namespace keel {

struct HubSettings {
  // A variable that is empty counts as unset.
  static absl::StatusOr<HubSettings> FromEnvironment();

  fs::path cache;
  bool offline = false;
  std::string endpoint;     // The hub's URL, without a trailing slash.
  std::string token;        // Empty if the user is not logged in, or if `anonymous` is set.
  bool anonymous = false;   // Whether the user has forbidden sending a token.
  std::string ca_file;      // Empty to use libcurl's default certificates.
  int timeout_seconds = 0;  // The limit for connecting, and for a stalled transfer.
  absl::Duration first_retry_wait = absl::Milliseconds(500);
  int most_retries = Backoff::kMostRetries;
};

}  // namespace keel
