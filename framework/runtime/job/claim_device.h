// Gives a rank its device and its kernels.
#pragma once

#include "framework/runtime/job/job.h"

namespace keel {

// Selects the device for the rank whose local rank is `index_on_host`, and chooses the kernels for
// that device. Every rank warns about a kernel that fails its self-test. On a GPU, rank 0 also
// prints which kernels the job uses, and why it does not use a faster one.
absl::Status ClaimDevice(int rank, int index_on_host, Job& job);

// For a float32 job on a GPU, times a matmul in float32 and in bfloat16, and prints the ratio.
void NoteGainOfBfloat16(const EngineSettings& engine);

}  // namespace keel
