// How long to wait before trying a request again, and when to stop.
#pragma once

#include <optional>

#include <absl/time/time.h>

namespace keel {

class Backoff {
 public:
  static constexpr int kMostRetries = 5;
  static constexpr absl::Duration kLongestWait = absl::Minutes(5);  // The hub's rate-limit window.

  explicit Backoff(absl::Duration first_wait) : first_wait_(first_wait) {}

  // The wait after a failure: what the server `asked` for, or else one that doubles each time.
  // Gives nothing when it is time to give up.
  std::optional<absl::Duration> Next(std::optional<absl::Duration> asked);

  // Forgets the failures so far.
  void Reset() { retries_ = 0; }

 private:
  absl::Duration first_wait_;
  int retries_ = 0;
};

}  // namespace keel
