// The compressed lists in Slurm's variables.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"

namespace keel {

// "gpu001" for "gpu[001-004,007],login1". The whole list must be well formed.
absl::StatusOr<std::string> FirstNode(std::string_view node_list);

// True for "gpu-1" and "gpu[7]".
bool NamesOneNode(std::string_view node_list);

// {2, 2, 2, 1} for "2(x3),1". The counts must add up to `tasks`.
absl::StatusOr<std::vector<int>> ParseTasksPerNode(std::string_view list, int tasks);

}  // namespace keel
