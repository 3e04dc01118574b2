// Where exceptions, libtorch's above all, become errors.
#pragma once

#include <functional>

#include "framework/core/base/status.h"

namespace keel {

// A CommunicationError becomes an error that IsSecondaryFailure, and a failed allocation one that
// IsOutOfMemory.
absl::Status Guarded(const std::function<absl::Status()>& work);

// Whether an error may be no more than the effect of one on another rank.
inline bool IsSecondaryFailure(const absl::Status& status) { return absl::IsAborted(status); }

inline bool IsOutOfMemory(const absl::Status& status) { return absl::IsResourceExhausted(status); }

}  // namespace keel
