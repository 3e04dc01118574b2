// Collectives that exchange text and errors. Every rank of the group must make each call.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/compute/collectives/group.h"
#include "framework/core/base/status.h"

namespace keel {

// Returns every rank's text, in rank order.
std::vector<std::string> GatherText(const Group& group, std::string_view text);

// Returns the same status on every rank: the error of the lowest rank that has one, or else OK.
absl::Status Agree(const Group& group, const absl::Status& status);

}  // namespace keel
