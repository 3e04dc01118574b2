// Gives a rank its device and its kernels.
#pragma once

#include "framework/runtime/job/job.h"

namespace keel {

// Claims the device of the rank that is number `index_on_host` on its host, and chooses the kernels
// for it. Every rank warns of a kernel that fails its check. On a GPU, rank 0 also prints which
// kernels the job uses, and why it does not use a faster one.
absl::Status ClaimDevice(int rank, int index_on_host, Job& job);

// For a float32 job on a GPU, times a matmul in float32 and in bfloat16, and prints the ratio.
void NoteGainOfBfloat16(const EngineSettings& engine);

}  // namespace keel
