#include "framework/compute/kernels/cpu/threads.h"

#include <omp.h>

#include <algorithm>
#include <atomic>

#include <ATen/Parallel.h>

namespace keel {

// at::parallel_for is a template that needs OpenMP, and only this file is compiled with OpenMP.
void OnThreadsByRow(int64_t rows, int64_t width, const std::function<void(Range)>& body) {
  constexpr int64_t kLeastNumbers = 1 << 14;
  at::parallel_for(0, rows, DivideRoundingUp(kLeastNumbers, std::max<int64_t>(width, 1)),
                   [&](int64_t begin, int64_t end) { body({begin, end}); });
}

void OnThreadsByTask(int64_t tasks, const std::function<void(int64_t)>& body) {
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, tasks, 1, [&](int64_t /*begin*/, int64_t /*end*/) {
    for (int64_t task = next++; task < tasks; task = next++) body(task);
  });
}

void SetThreadsOfThisThread(int threads) {
  at::internal::lazy_init_num_threads();  // It would otherwise undo this later.
  omp_set_num_threads(threads);
}

OneThread::OneThread(bool applies) : threads_before_(at::get_num_threads()) {
  if (applies) SetThreadsOfThisThread(1);
}

OneThread::~OneThread() { SetThreadsOfThisThread(threads_before_); }

}  // namespace keel
