// Asynchronous host-to-device copies.
#pragma once

#include <ATen/core/Tensor.h>

namespace keel {

// Copies `host` to `device` without blocking. A copy from pageable memory would wait for all work
// queued on the device, so this copies from pinned memory, which libtorch keeps alive until the
// copy is done. An undefined tensor is returned unchanged.
inline at::Tensor Upload(const at::Tensor& host, c10::Device device) {
  if (!host.defined() || host.device() == device) return host;
  const bool pins = device.is_cuda() && host.is_cpu() && host.numel() > 0;
  return (pins ? host.contiguous().pin_memory() : host)
      .to(device, host.scalar_type(), /*non_blocking=*/true);
}

}  // namespace keel
