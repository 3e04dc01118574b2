// The output head's softmax for one row of logits. The CPU and the CUDA kernels share this code.
//
// `Stored` is the type of the logits, and `Wide` is the type to compute in.
#pragma once

#include <cmath>
#include <cstdint>

#include "framework/compute/simd/gpu_lanes.h"

namespace keel {

// The online softmax statistics of some of a row's logits x. Below, e = exp(x - largest).
template <typename Wide>
struct RowSums {
  // Returns the statistics of an empty set of logits.
  KEEL_ANYWHERE static RowSums None() { return {-INFINITY, 0, 0, 0, 0}; }

  KEEL_ANYWHERE void Add(Wide x, int64_t column) {
    if (x > largest) Rebase(x, column);
    const Wide shifted = x - largest;
    const Wide e = std::exp(shifted);
    total += e;
    spread += e * shifted;
    sum += x;
  }

  KEEL_ANYWHERE void Merge(RowSums other) {
    if (other.largest > largest || (other.largest == largest && other.top < top))
      Rebase(other.largest, other.top);
    other.Rebase(largest, top);
    total += other.total;
    spread += other.spread;
    sum += other.sum;
  }

  // Rescales the sums so that they are relative to a new maximum.
  KEEL_ANYWHERE void Rebase(Wide new_largest, int64_t new_top) {
    if (total != 0) {
      const Wide shift = largest - new_largest;
      const Wide factor = std::exp(shift);
      spread = (spread + shift * total) * factor;
      total *= factor;
    }
    largest = new_largest;
    top = new_top;
  }

  // Writes the statistics in the layout of SoftmaxKernel::Sums.
  KEEL_ANYWHERE void Store(Wide* sums, int64_t* top_column) const {
    sums[0] = largest;
    sums[1] = total;
    sums[2] = spread;
    sums[3] = sum;
    *top_column = top;
  }

  Wide largest;
  Wide total;   // The sum of e.
  Wide spread;  // The sum of e * (x - largest).
  Wide sum;     // The sum of x.
  int64_t top;  // The argmax. In a tie, it is the lowest column.
};

// The coefficients of the gradient of one row of logits. With p = softmax(x), a logit's gradient is
// p * (of_p + of_p_log_p * log(p)) + constant. The target's logit also gets at_target added.
template <typename Wide>
struct RowGrads {
  KEEL_ANYWHERE Wide Of(Wide x, bool is_target) const {
    const Wide log_p = (x - largest) - log_total;
    return std::exp(log_p) * (of_p + of_p_log_p * log_p) + constant + (is_target ? at_target : 0);
  }

  Wide largest;
  Wide log_total;
  Wide of_p;
  Wide of_p_log_p;
  Wide constant;
  Wide at_target;
};

template <typename Wide, int kPack, typename Stored>
KEEL_ANYWHERE RowSums<Wide> SumLane(const Stored* row, int64_t columns, Lane lane) {
  auto sums = RowSums<Wide>::None();
  for (int64_t first = int64_t{lane.index} * kPack; first < columns;
       first += int64_t{lane.count} * kPack) {
    const Packet<Stored, kPack> pack = *reinterpret_cast<const Packet<Stored, kPack>*>(row + first);
    for (int i = 0; i < kPack; ++i) sums.Add(static_cast<Wide>(pack.values[i]), first + i);
  }
  return sums;
}

// Overwrites this lane's logits with their gradient.
template <int kPack, typename Wide, typename Stored>
KEEL_ANYWHERE void DifferentiateLane(Stored* row, int64_t columns, Lane lane,
                                     RowGrads<Wide> row_grads, int64_t target) {
  for (int64_t first = int64_t{lane.index} * kPack; first < columns;
       first += int64_t{lane.count} * kPack) {
    auto* place = reinterpret_cast<Packet<Stored, kPack>*>(row + first);
    Packet<Stored, kPack> pack = *place;
    for (int i = 0; i < kPack; ++i) {
      pack.values[i] =
          static_cast<Stored>(row_grads.Of(static_cast<Wide>(pack.values[i]), first + i == target));
    }
    *place = pack;
  }
}

}  // namespace keel
