// Parallel loops on libtorch's intra-op threads.
#pragma once

#include <cstdint>
#include <functional>

#include "framework/core/base/range.h"

namespace keel {

// Splits [0, rows) into consecutive ranges, and calls `body` on them in parallel. `width` is the
// number of elements in a row, and small inputs use fewer threads. The ranges depend only on the
// sizes and the number of threads.
void OnThreadsByRow(int64_t rows, int64_t width, const std::function<void(Range)>& body);

// Calls `body` with each index in [0, tasks), on whichever thread is free. No two tasks may write
// to the same memory.
void OnThreadsByTask(int64_t tasks, const std::function<void(int64_t)>& body);

// Sets how many threads the calling thread's loops and ATen operators use. Unlike
// at::set_num_threads, it leaves alone the ranks that run on other threads.
void SetThreadsOfThisThread(int threads);

// While this lives, ATen operators that this thread calls use no other thread. ATen cuts a tensor
// where its threads' shares end, which can change how it rounds.
class OneThread {
 public:
  explicit OneThread(bool applies = true);
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread();

 private:
  int threads_before_;
};

}  // namespace keel
