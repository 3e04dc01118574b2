// Moving data to a device without waiting for it.
#pragma once

#include <ATen/core/Tensor.h>

namespace keel {

// A copy from pageable memory would wait for all that the device has queued, so this one is from
// pinned memory, which libtorch keeps until the copy is done. An undefined tensor stays so.
inline at::Tensor Upload(const at::Tensor& host, c10::Device device) {
  if (!host.defined() || host.device() == device) return host;
  const bool pins = device.is_cuda() && host.is_cpu() && host.numel() > 0;
  return (pins ? host.contiguous().pin_memory() : host)
      .to(device, host.scalar_type(), /*non_blocking=*/true);
}

}  // namespace keel
