#include "framework/compute/device/profile.h"

#include <set>

#include <torch/csrc/autograd/profiler_kineto.h>

namespace keel {

absl::Status Profile(const Device& kind, c10::Device device, const fs::path& file,
                     const std::function<absl::Status()>& work) {
  namespace impl = torch::profiler::impl;
  namespace profiler = torch::autograd::profiler;
  KEEL_RETURN_IF_ERROR(CreateFolders(file.parent_path()));
  const impl::ProfilerConfig config(impl::ProfilerState::KINETO);
  std::set<impl::ActivityType> activities = {impl::ActivityType::CPU};
  if (device.is_cuda()) activities.insert(impl::ActivityType::CUDA);
  kind.WaitUntilIdle();
  profiler::prepareProfiler(config, activities);
  profiler::enableProfiler(config, activities);
  absl::Status status = work();
  kind.WaitUntilIdle();
  const auto trace = profiler::disableProfiler();
  if (!status.ok()) return status;
  trace->save(file.string());
  if (!Exists(file)) return RunError("libtorch's profiler did not write ", file.string());
  return status;
}

}  // namespace keel
