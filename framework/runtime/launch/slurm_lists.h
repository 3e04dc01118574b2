// Parses the compressed lists in Slurm's environment variables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"

namespace keel {

// Returns "gpu001" for "gpu[001-004,007],login1". The whole list must be well formed.
absl::StatusOr<std::string> FirstNode(std::string_view node_list);

// Whether the list names exactly one node, as "gpu-1" and "gpu[7]" do.
bool NamesOneNode(std::string_view node_list);

// Returns {2, 2, 2, 1} for "2(x3),1". The counts must add up to `tasks`.
absl::StatusOr<std::vector<int>> ParseTasksPerNode(std::string_view list, int tasks);

}  // namespace keel
