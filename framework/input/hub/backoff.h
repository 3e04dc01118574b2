// Exponential backoff: decides how long to wait before retrying a request, and when to give up.
#pragma once

#include <optional>

#include <absl/time/time.h>

namespace keel {

class Backoff {
 public:
  static constexpr int kMostRetries = 5;
  static constexpr absl::Duration kLongestWait = absl::Minutes(5);  // The hub's rate-limit window.

  explicit Backoff(absl::Duration first_wait, int most_retries = kMostRetries)
      : first_wait_(first_wait), most_retries_(most_retries) {}

  // Returns how long to wait after a failure, or nullopt when it is time to give up. The wait is
  // what the server `asked` for, or else doubles with each failure. It never exceeds kLongestWait.
  std::optional<absl::Duration> Next(std::optional<absl::Duration> asked);

  // Forgets the failures so far.
  void Reset() { retries_ = 0; }

 private:
  absl::Duration first_wait_;
  int most_retries_;
  int retries_ = 0;
};

}  // namespace keel
