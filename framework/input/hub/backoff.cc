#include "framework/input/hub/backoff.h"

#include <algorithm>

namespace keel {

std::optional<absl::Duration> Backoff::Next(std::optional<absl::Duration> asked) {
  if (retries_ == most_retries_) return std::nullopt;
  const absl::Duration doubled = first_wait_ * (1 << retries_);
  ++retries_;
  return std::clamp(asked.value_or(doubled), absl::ZeroDuration(), kLongestWait);
}

}  // namespace keel
