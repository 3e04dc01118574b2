// run.device = "test_mirror": a device whose memory is the host's, and whose rules are a GPU's.
//
// An operator that mixes its tensors with the host's throws, and whatever would make the host wait
// for a GPU is noted.
#pragma once

#include <string>
#include <vector>

#include <ATen/core/Tensor.h>

namespace keel {

// The first call makes it the process's accelerator, which autograd needs.
c10::Device Mirror();

// The same memory as a tensor on the host, which is no stall.
at::Tensor HostView(const at::Tensor& tensor);

// The operators by which this thread has waited for the device since the last call.
std::vector<std::string> TakeStalls();

}  // namespace keel
