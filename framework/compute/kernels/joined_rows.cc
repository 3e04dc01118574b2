#include "framework/compute/kernels/joined_rows.h"

#include <ATen/ATen.h>

namespace keel {
namespace {

// Returns whether the rows of `next` come directly after those of `rows` in memory.
bool Follows(const at::Tensor& next, const at::Tensor& rows) {
  return next.is_alias_of(rows) && next.strides() == rows.strides() &&
         next.storage_offset() == rows.storage_offset() + rows.size(0) * rows.stride(0);
}

}  // namespace

at::Tensor SelectedRows(const Projection& projection, const at::Tensor& stored) {
  const at::Tensor x = projection.transposed ? stored.t() : stored;
  return projection.outputs ? x.slice(0, projection.outputs->begin, projection.outputs->end) : x;
}

std::vector<JoinedRows> Join(const std::vector<Projection>& projections,
                             Parameter* Projection::* parameter, at::Tensor Parameter::* field) {
  std::vector<JoinedRows> joined;
  Range outputs;
  for (const Projection& each : projections) {
    outputs = {outputs.end, outputs.end + SelectedRows(each, each.weight->value).size(0)};
    if (each.*parameter == nullptr) continue;
    if (field == &Parameter::grad && (each.*parameter)->frozen) continue;
    const at::Tensor next = SelectedRows(each, each.*parameter->*field);
    if (joined.empty() || joined.back().outputs.end != outputs.begin ||
        !Follows(next, joined.back().rows)) {
      joined.push_back({next, outputs});
      continue;
    }
    JoinedRows& last = joined.back();
    last.outputs.end = outputs.end;
    std::vector<int64_t> shape = next.sizes().vec();
    shape[0] = last.outputs.size();
    last.rows = last.rows.as_strided(shape, next.strides());
  }
  return joined;
}

}  // namespace keel
