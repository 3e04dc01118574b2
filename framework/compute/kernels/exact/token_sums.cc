#include "framework/compute/kernels/exact/token_sums.h"

#include <algorithm>
#include <atomic>
#include <memory>

#include "framework/compute/kernels/cpu/for_floats.h"
#include "framework/compute/kernels/cpu/threads.h"

namespace keel {
namespace {

using PackedColumns = FixedPointLoops::Packed;

constexpr int64_t kMostPackedTokens = 384;
constexpr int64_t kColumnsOfTask = 4 * FixedPointLoops::kColumnUnit;

at::Tensor WithDenseRows(const at::Tensor& x) { return x.stride(1) == 1 ? x : x.contiguous(); }

// `memory` keeps its capacity from call to call, so that packing touches no new pages.
PackedColumns PackedIn(std::vector<double>& memory, int64_t tokens, int64_t columns,
                       bool is_right) {
  constexpr size_t kLine = 64;
  const int64_t padded =
      DivideRoundingUp(columns, FixedPointLoops::kColumnUnit) * FixedPointLoops::kColumnUnit;
  const size_t size = (tokens + 1) * padded;
  if (memory.size() < size + kLine) memory.resize(size + kLine);
  void* start = memory.data();
  size_t room = memory.size() * sizeof(double);
  auto* values = static_cast<double*>(std::align(kLine, size * sizeof(double), start, room));
  return {values, values + tokens * padded, tokens, columns, is_right};
}

Range ColumnsOfTask(int64_t task, int64_t columns) {
  return {task * kColumnsOfTask, std::min((task + 1) * kColumnsOfTask, columns)};
}

// Both factors are [tokens, columns]. The threads share the packed right one.
bool AddSomeTokens(const at::Tensor& sums, const at::Tensor& left, const at::Tensor& right) {
  thread_local std::vector<double> right_memory;
  const FixedPointLoops& loops = FixedPointLoops::Best();
  const int64_t tokens = left.size(0);
  const FloatRows of_left(left), of_right(right);
  const PackedColumns shared = PackedIn(right_memory, tokens, right.size(1), /*is_right=*/true);
  OnThreadsByTask(DivideRoundingUp(right.size(1), kColumnsOfTask), [&](int64_t task) {
    loops.Pack(of_right[0], right.stride(0), ColumnsOfTask(task, right.size(1)), shared);
  });
  auto* const out = sums.data_ptr<int64_t>();
  std::atomic<bool> is_in_range = true;
  OnThreadsByTask(DivideRoundingUp(left.size(1), kColumnsOfTask), [&](int64_t task) {
    thread_local std::vector<double> left_memory;
    const Range rows = ColumnsOfTask(task, left.size(1));
    const PackedColumns own = PackedIn(left_memory, tokens, rows.size(), /*is_right=*/false);
    loops.Pack(of_left[0] + rows.begin, left.stride(0), {0, rows.size()}, own);
    if (!loops.AddProducts(own, shared, out + rows.begin * sums.stride(0), sums.stride(0)))
      is_in_range = false;
  });
  return is_in_range;
}

// The experts of a layer share one flag, and may run on different threads.
void MarkOutOfRange(const at::Tensor& sums) {
  std::atomic_ref(*OutOfRangeFlagOf(sums).data_ptr<int64_t>()).store(1);
}

}  // namespace

void AddProductByToken(const at::Tensor& sums, const at::Tensor& a, const at::Tensor& b) {
  if (a.numel() == 0 || b.numel() == 0) return;
  if (sums.stride(1) != 1 && sums.stride(0) == 1) return AddProductByToken(sums.t(), b.t(), a.t());
  const at::Tensor left = WithDenseRows(a.t()), right = WithDenseRows(b);
  const int64_t parts = DivideRoundingUp(left.size(0), kMostPackedTokens);
  for (int64_t part = 0; part < parts; ++part) {
    const auto [begin, end] = Range{0, left.size(0)}.Part(part, parts);
    if (!AddSomeTokens(sums, left.slice(0, begin, end), right.slice(0, begin, end)))
      return MarkOutOfRange(sums);
  }
}

void AddRowsByToken(const at::Tensor& sums, const at::Tensor& ids, const at::Tensor& rows) {
  const at::Tensor dense = WithDenseRows(rows);
  const FloatRows in(dense);
  const auto row_of = ids.accessor<int64_t, 1>();
  auto* const out = sums.data_ptr<int64_t>();
  OnThreadsByRow(rows.size(1), rows.size(0), [&](Range columns) {
    const FixedPointLoops& loops = FixedPointLoops::Best();
    for (int64_t t = 0; t < rows.size(0); ++t) {
      if (!loops.Add(in[t] + columns.begin, columns.size(),
                     out + row_of[t] * sums.stride(0) + columns.begin))
        return MarkOutOfRange(sums);
    }
  });
}

}  // namespace keel
