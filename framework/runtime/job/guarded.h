// Converts exceptions, mainly libtorch's, to Status errors.
#pragma once

#include <functional>

#include "framework/core/base/status.h"

namespace keel {

// Runs `work`, and returns any exception as an error. IsSecondaryFailure is true of the error for a
// CommunicationError, and IsOutOfMemory of the error for a failed allocation.
absl::Status Guarded(const std::function<absl::Status()>& work);

// Whether an error may merely be the consequence of a failure on another rank.
inline bool IsSecondaryFailure(const absl::Status& status) { return absl::IsAborted(status); }

inline bool IsOutOfMemory(const absl::Status& status) { return absl::IsResourceExhausted(status); }

}  // namespace keel
