// Runs the kernels of layer_math.h on the CPU, one lane after another. See fused_layers.h.
#pragma once

#include <ATen/core/Tensor.h>

#include "framework/compute/kernels/cpu/threads.h"
#include "framework/compute/simd/layer_math.h"

namespace keel {

struct HostLauncher {
  template <typename T>
  static T* Data(const at::Tensor& x) {
    return x.defined() ? x.data_ptr<T>() : nullptr;
  }

  template <typename RowKernel>
  static void Run(const RowKernel& kernel, int64_t rows) {
    constexpr int64_t kTypicalWidth = 1024;
    OnThreadsByRow(rows, kTypicalWidth, [&](Range some) {
      for (int64_t row = some.begin; row < some.end; ++row) RunRow(kernel, row);
    });
  }

 private:
  template <typename RowKernel>
  static void RunRow(const RowKernel& kernel, int64_t row) {
    if constexpr (kSumsOverRow<RowKernel>) {
      typename RowKernel::Wide total = 0;
      for (int lane = 0; lane < kRowLanes; ++lane)
        total += kernel.PartialSum(row, {lane, kRowLanes});
      for (int lane = 0; lane < kRowLanes; ++lane) kernel.Finish(row, {lane, kRowLanes}, total);
    } else {
      for (int lane = 0; lane < kRowLanes; ++lane) kernel.Run(row, {lane, kRowLanes});
    }
  }
};

}  // namespace keel
