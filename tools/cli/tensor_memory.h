// The CPU tensor allocator of a rank's process.
#pragma once

namespace keel {

// Makes libtorch allocate large CPU tensors from one Arena from now on.
void UseArenaForTensors();

}  // namespace keel
