#include "framework/kernels/cpu/threads.h"

#include <algorithm>

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>

namespace keel {

// at::parallel_for is a template that needs OpenMP in this compiler too, and then risks a second
// runtime beside libtorch's. An iterator's loop runs the same one from inside the library. It is
// over a tensor with one byte for each row, whose address then tells the row.
void OnThreadsByRow(int64_t rows, int64_t width, const std::function<void(Range)>& body) {
  constexpr int64_t kLeastNumbers = 1 << 14;
  const int64_t least_rows = DivideRoundingUp(kLeastNumbers, std::max<int64_t>(width, 1));
  if (rows <= least_rows || at::get_num_threads() == 1) return body({0, rows});
  const at::Tensor marks = at::empty({rows}, at::kByte);
  const char* first = static_cast<const char*>(marks.const_data_ptr());
  at::TensorIterator::borrowing_nullary_op(marks).for_each(
      [&](char** data, const int64_t* /*strides*/, int64_t count) {
        body({data[0] - first, data[0] - first + count});
      },
      least_rows);
}

}  // namespace keel
