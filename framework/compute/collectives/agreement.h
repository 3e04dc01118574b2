// Collectives on text and errors. All ranks of the group call each together.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/compute/collectives/group.h"
#include "framework/core/base/status.h"

namespace keel {

// Each rank's text, in order.
std::vector<std::string> GatherText(const Group& group, std::string_view text);

// The error of the first rank that has one, on all ranks.
absl::Status Agree(const Group& group, const absl::Status& status);

}  // namespace keel
