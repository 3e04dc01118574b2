// Where a rank's process keeps its tensors.
#pragma once

namespace keel {

// From now on, large CPU tensors come from one Arena.
void UseArenaForTensors();

}  // namespace keel
