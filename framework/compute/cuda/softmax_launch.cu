// The CUDA kernels for softmax_math.h. Each thread block handles one row, and each thread is one
// lane.

#include <cuda_bf16.h>

#include <cub/block/block_reduce.cuh>

#include "framework/compute/cuda/softmax_launch.h"
#include "framework/compute/simd/softmax_math.h"

namespace keel {
namespace {

constexpr int kThreads = 512;

struct Merged {
  template <typename Sums>
  __device__ Sums operator()(Sums a, const Sums& b) const {
    a.Merge(b);
    return a;
  }
};

__device__ Lane OwnLane() { return {static_cast<int>(threadIdx.x), kThreads}; }

template <int kPack, typename Stored>
__global__ void __launch_bounds__(kThreads)
    SumRows(const Stored* logits, int64_t columns, WideOf<Stored>* sums, int64_t* top) {
  using Reduction = cub::BlockReduce<RowSums<WideOf<Stored>>, kThreads>;
  __shared__ typename Reduction::TempStorage scratch;
  const int64_t row = blockIdx.x;
  const auto all = Reduction(scratch).Reduce(
      SumLane<WideOf<Stored>, kPack>(logits + row * columns, columns, OwnLane()), Merged());
  if (threadIdx.x == 0) all.Store(sums + 4 * row, top + row);
}

template <int kPack, typename Stored>
__global__ void __launch_bounds__(kThreads)
    DifferentiateRows(Stored* logits, int64_t columns, const RowGrads<WideOf<Stored>>* row_grads,
                      const int64_t* targets) {
  const int64_t row = blockIdx.x;
  DifferentiateLane<kPack>(logits + row * columns, columns, OwnLane(), row_grads[row],
                           targets[row]);
}

template <typename Launch>
cudaError_t WithTypedLogits(DeviceLogits logits, const Launch& launch) {
  if (logits.type == DeviceLogits::Type::kBfloat16)
    launch(static_cast<__nv_bfloat16*>(logits.data));
  if (logits.type == DeviceLogits::Type::kFloat) launch(static_cast<float*>(logits.data));
  if (logits.type == DeviceLogits::Type::kDouble) launch(static_cast<double*>(logits.data));
  return cudaGetLastError();
}

}  // namespace

cudaError_t LaunchSum(DeviceLogits logits, void* sums, int64_t* top, cudaStream_t stream) {
  return WithTypedLogits(logits, [&]<typename Stored>(Stored* data) {
    const auto kernel = HasFullPacks(data, logits.columns) ? SumRows<kFullPack<Stored>, Stored>
                                                           : SumRows<1, Stored>;
    kernel<<<logits.rows, kThreads, 0, stream>>>(data, logits.columns,
                                                 static_cast<WideOf<Stored>*>(sums), top);
  });
}

cudaError_t LaunchDifferentiate(DeviceLogits logits, const void* row_grads, const int64_t* targets,
                                cudaStream_t stream) {
  return WithTypedLogits(logits, [&]<typename Stored>(Stored* data) {
    const auto kernel = HasFullPacks(data, logits.columns)
                            ? DifferentiateRows<kFullPack<Stored>, Stored>
                            : DifferentiateRows<1, Stored>;
    kernel<<<logits.rows, kThreads, 0, stream>>>(
        data, logits.columns, static_cast<const RowGrads<WideOf<Stored>>*>(row_grads), targets);
  });
}

}  // namespace keel
