#include "framework/runtime/checkpoint/regions.h"

#include <algorithm>
#include <functional>

#include <ATen/ATen.h>

#include "framework/compute/kernels/shards.h"

namespace keel {
namespace {

// View a parameter as a matrix, with the dimensions before `dim` as rows and the others as columns.
// A region's block is then a band of columns.
struct Band {
  static Band Of(const Region& region, at::IntArrayRef shape) {
    const int64_t width = c10::multiply_integers(shape.slice(region.dim.value_or(0)));
    if (!region.dim) return {width, {0, width}};
    const int64_t inner = width / shape[*region.dim];
    return {width, {region.block.begin * inner, region.block.end * inner}};
  }

  // Maps an index in the flattened block to an index in the flattened parameter.
  int64_t Place(int64_t element) const {
    return element / columns.size() * width + columns.begin + element % columns.size();
  }

  int64_t width = 0;
  Range columns;
};

bool Overlap(Range a, Range b) { return std::max(a.begin, b.begin) < std::min(a.end, b.end); }

// A range of a band's elements is up to three rectangles: the end of a row, some whole rows, and
// the start of a row. `visit` gets each as a view of `whole` and as a view of `flat`.
void ForEachRectangle(const at::Tensor& whole, const Region& region, const at::Tensor& flat,
                      const std::function<void(const at::Tensor&, const at::Tensor&)>& visit) {
  const auto [width, columns] = Band::Of(region, whole.sizes());
  const at::Tensor band = whole.view({-1, width}).narrow(1, columns.begin, columns.size());
  for (int64_t next = region.elements.begin; next < region.elements.end;) {
    const int64_t left = region.elements.end - next;
    const int64_t column = next % columns.size();
    const int64_t across = std::min(left, columns.size() - column);
    const int64_t rows = across == columns.size() ? left / across : 1;
    visit(band.narrow(0, next / columns.size(), rows).narrow(1, column, across),
          flat.narrow(0, next - region.elements.begin, rows * across).view({rows, across}));
    next += rows * across;
  }
}

}  // namespace

bool MayOverlap(const Region& a, const Region& b, at::IntArrayRef shape) {
  if (a.elements.empty() || b.elements.empty()) return false;
  if (!a.pieces.empty() || !b.pieces.empty()) return true;
  if (a.dim && a.dim == b.dim && !Overlap(a.block, b.block)) return false;
  const auto span = [&](const Region& region) {
    const Band band = Band::Of(region, shape);
    return Range{band.Place(region.elements.begin), band.Place(region.elements.end - 1) + 1};
  };
  return Overlap(span(a), span(b));
}

void PutRegion(const at::Tensor& whole, const Region& region, const at::Tensor& flat) {
  if (region.dim && !region.pieces.empty()) {
    const at::Tensor indices = IndicesOfPieces(region.pieces, whole.device());
    const at::Tensor joined = whole.index_select(*region.dim, indices);
    PutRegion(joined, {.elements = region.elements}, flat);
    whole.index_copy_(*region.dim, indices, joined);
    return;
  }
  ForEachRectangle(whole, region, flat,
                   [](const at::Tensor& place, const at::Tensor& part) { place.copy_(part); });
}

at::Tensor TakeRegion(const at::Tensor& whole, const Region& region) {
  if (region.dim && !region.pieces.empty()) {
    const at::Tensor indices = IndicesOfPieces(region.pieces, whole.device());
    return TakeRegion(whole.index_select(*region.dim, indices), {.elements = region.elements});
  }
  at::Tensor flat = whole.new_empty({region.elements.size()});
  ForEachRectangle(whole, region, flat,
                   [](const at::Tensor& place, const at::Tensor& part) { part.copy_(place); });
  return flat;
}

}  // namespace keel
