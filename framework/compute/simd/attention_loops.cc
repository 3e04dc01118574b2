#include "framework/compute/simd/attention_loops.h"

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "framework/compute/simd/instruction_set.h"

// Highway compiles this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/compute/simd/attention_loops.cc"
#include <hwy/foreach_target.h>

#include "framework/compute/simd/tile_matmul.h"

HWY_BEFORE_NAMESPACE();
namespace keel::HWY_NAMESPACE {
namespace {

using Rows = AttentionLoops::Rows;
using Block = AttentionLoops::Block;

// A tile's scores are stored as [keys, queries], so that each SIMD lane accumulates one query's
// sums. A tile of queries is transposed once and then multiplied with all keys, which are read in
// place.
constexpr int64_t kQueries = 64;
constexpr int64_t kKeys = AttentionLoops::kKeysOfTile;

// A tile of queries, and the scratch buffer for working on them.
struct Tile {
  explicit Tile(const Block& whole)
      : block(whole),
        scratch(hwy::AllocateAligned<float>(kQueries * (2 * whole.size + 2 * kKeys + 3))) {}

  // Advances to the next tile of queries. Returns false if there are none left.
  bool Next() {
    first += count;
    count = std::min(kQueries, block.end_query - first);
    width = (count + kLanes - 1) / kLanes * kLanes;
    if (count > 0) Transpose(block.q, block.scale, q);
    return count > 0;
  }

  // [queries, size] -> [size, width], with zeros past the last query.
  void Transpose(Rows rows, float factor, float* columns) const {
    const hn::RebindToSigned<decltype(kFloats)> places;
    const auto starts = hn::Iota(places, 0) * hn::Set(places, static_cast<int32_t>(rows.stride));
    const int64_t size = block.size;
    for (int64_t i = 0; i < count; i += kLanes) {
      const auto present = hn::FirstN(kFloats, count - i);
      const float* corner = rows[first + i];
      for (int64_t d = 0; d < size; ++d) {
        hn::StoreU(hn::MaskedGatherIndex(present, kFloats, corner + d, starts) * All(factor),
                   kFloats, columns + d * kQueries + i);
      }
    }
  }

  int64_t first_key() const {
    if (block.window > 0) return std::max<int64_t>(first + 1 - block.window, 0) / kKeys * kKeys;
    return block.reversed ? first : 0;
  }
  int64_t end_key() const { return block.causal ? first + count : block.keys; }

  // Writes the scores of `keys` keys, starting at `key`, to `scores`, and applies the mask.
  void Score(int64_t key, int64_t keys) const {
    TileMatmul{scores, kQueries, block.k[key], block.k.stride, 1, q, kQueries, block.size, false}
        .Run(keys, width);
    for (int64_t j = 0; block.soft_cap > 0 && j < keys; ++j) {
      float* const row = scores + j * kQueries;
      Across(width, [&](auto at) HWY_ATTR {
        at.Store(All(block.soft_cap) * hn::Tanh(kFloats, at.Load(row) * All(1 / block.soft_cap)),
                 row);
      });
    }
    for (int64_t j = 0; block.reversed && j < std::min(keys, first + count - 1 - key); ++j) {
      const int64_t seeing = key + j - first + 1;
      float* const rest = scores + j * kQueries + seeing;
      Across(count - seeing, [&](auto at) HWY_ATTR { at.Store(All(-INFINITY), rest); });
    }
    for (int64_t j = 0; block.window > 0 && j < keys; ++j) {
      const int64_t seeing = std::clamp<int64_t>(key + j + block.window - first, 0, count);
      float* const rest = scores + j * kQueries + seeing;
      Across(count - seeing, [&](auto at) HWY_ATTR { at.Store(All(-INFINITY), rest); });
    }
    if (!block.causal) return;
    for (int64_t j = std::max<int64_t>(first + 1 - key, 0); j < keys; ++j) {
      float* const row = scores + j * kQueries;
      Across(key + j - first, [&](auto at) HWY_ATTR { at.Store(All(-INFINITY), row); });
    }
  }

  const Block& block;
  int64_t first = block.first_query;
  int64_t count = 0;
  int64_t width = 0;  // `count`, rounded up to a multiple of kLanes.

  hwy::AlignedFreeUniquePtr<float[]> scratch;
  float* const q = scratch.get();                             // [size, kQueries]
  float* const output_grad = q + block.size * kQueries;       // [size, kQueries]
  float* const scores = output_grad + block.size * kQueries;  // [kKeys, kQueries]
  float* const scores_grad = scores + kKeys * kQueries;       // [kKeys, kQueries]
  float* const per_query = scores_grad + kKeys * kQueries;    // [3, kQueries]
};

void Scale(float* row, int64_t size, float factor) {
  Across(size, [&](auto at) HWY_ATTR { at.Store(at.Load(row) * All(factor), row); });
}

// One step of the online softmax. It replaces the scores with exp(score - largest), and updates
// `largest` and `total`. `rescale` receives the factor by which earlier outputs must be scaled.
void Exponentiate(const Tile& tile, int64_t keys, float* largest, float* total, float* rescale) {
  Across(tile.width, [&](auto at) HWY_ATTR {
    Floats most = at.Load(largest);
    for (int64_t j = 0; j < keys; ++j) most = hn::Max(most, at.Load(tile.scores + j * kQueries));
    const Floats factor = Exp(at.Load(largest) - most);
    Floats sum = at.Load(total) * factor;
    for (int64_t j = 0; j < keys; ++j) {
      const Floats e = Exp(at.Load(tile.scores + j * kQueries) - most);
      at.Store(e, tile.scores + j * kQueries);
      sum = sum + e;
    }
    at.Store(most, largest);
    at.Store(sum, total);
    at.Store(factor, rescale);
  });
}

void Attend(const Tile& tile) {
  const Block& block = tile.block;
  float* const largest = tile.per_query;
  float* const total = largest + kQueries;
  float* const rescale = total + kQueries;
  const Rows output = {block.output[tile.first], block.output.stride};
  // The result of earlier blocks enters the online softmax as a total of 1, with their log-sum-exp
  // as the maximum. Otherwise the maximum starts finite, since a window may hide a whole tile.
  for (int64_t i = 0; i < tile.width; ++i) {
    const bool continues = !block.causal && i < tile.count;
    largest[i] =
        continues ? *block.log_sum_exp[tile.first + i] : std::numeric_limits<float>::lowest();
    total[i] = continues ? 1 : 0;
  }
  for (int64_t key = tile.first_key(); key < tile.end_key(); key += kKeys) {
    const int64_t keys = std::min(kKeys, tile.end_key() - key);
    const bool adds = key > tile.first_key() || !block.causal;
    tile.Score(key, keys);
    Exponentiate(tile, keys, largest, total, rescale);
    for (int64_t i = 0; adds && i < tile.count; ++i) {
      if (rescale[i] != 1) Scale(output[i], block.size, rescale[i]);
    }
    TileMatmul{output.data,  output.stride,  tile.scores, 1,   kQueries,
               block.v[key], block.v.stride, keys,        adds}
        .Run(tile.count, block.size);
  }
  for (int64_t i = 0; i < tile.count; ++i) {
    Scale(output[i], block.size, 1 / total[i]);
    *block.log_sum_exp[tile.first + i] = largest[i] + std::log(total[i]);
  }
}

void Differentiate(const Tile& tile, const AttentionLoops::Grads& grads) {
  const Block& block = tile.block;
  const int64_t first = tile.first;
  float* const log_sum_exp = tile.per_query;
  float* const row_dot = log_sum_exp + kQueries;
  std::fill_n(tile.per_query, 2 * kQueries, 0.0F);
  for (int64_t i = 0; i < tile.count; ++i) {
    log_sum_exp[i] = *block.log_sum_exp[first + i];
    Floats sum = All(0);
    Across(block.size, [&](auto at) HWY_ATTR {
      sum = hn::MulAdd(at.Load(grads.output[first + i]), at.Load(block.output[first + i]), sum);
    });
    row_dot[i] = SumOf(sum);
  }
  tile.Transpose(grads.output, 1, tile.output_grad);

  for (int64_t key = tile.first_key(); key < tile.end_key(); key += kKeys) {
    const int64_t keys = std::min(kKeys, tile.end_key() - key);
    float* const p = tile.scores;
    float* const score_grads = tile.scores_grad;
    tile.Score(key, keys);
    TileMatmul{score_grads,      kQueries, block.v[key], block.v.stride, 1,
               tile.output_grad, kQueries, block.size,   false}
        .Run(keys, tile.width);
    const Floats scale = All(block.scale);
    const float inverse_cap = block.soft_cap > 0 ? 1 / block.soft_cap : 0;
    Across(tile.width, [&](auto at) HWY_ATTR {
      const Floats shift = at.Load(log_sum_exp);
      const Floats mean = at.Load(row_dot);
      for (int64_t j = 0; j < keys; ++j) {
        const Floats score = at.Load(p + j * kQueries);
        const Floats probability = Exp(score - shift);
        Floats grad = probability * scale * (at.Load(score_grads + j * kQueries) - mean);
        if (inverse_cap > 0) {
          // This is the derivative of tanh. The maximum keeps it finite where a score is masked.
          const Floats tanh = score * All(inverse_cap);
          grad = grad * hn::Max(hn::NegMulAdd(tanh, tanh, All(1)), All(0));
        }
        at.Store(probability, p + j * kQueries);
        at.Store(grad, score_grads + j * kQueries);
      }
    });
    TileMatmul{grads.v[key],        grads.v.stride,      p,          kQueries, 1,
               grads.output[first], grads.output.stride, tile.count, true}
        .Run(keys, block.size);
    TileMatmul{grads.k[key],   grads.k.stride, score_grads, kQueries, 1,
               block.q[first], block.q.stride, tile.count,  true}
        .Run(keys, block.size);
    TileMatmul{grads.q[first], grads.q.stride, score_grads, 1,   kQueries,
               block.k[key],   block.k.stride, keys,        true}
        .Run(tile.count, block.size);
  }
}

class Loops : public AttentionLoops {
 public:
  void Forward(const Block& block) const override {
    for (Tile tile(block); tile.Next();) Attend(tile);
  }

  void Backward(const Block& block, const Grads& grads) const override {
    for (Tile tile(block); tile.Next();) Differentiate(tile, grads);
  }
};

}  // namespace

const AttentionLoops& GetAttentionLoops() {
  static const Loops loops;
  return loops;
}

}  // namespace keel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keel {

HWY_EXPORT(GetAttentionLoops);
const AttentionLoops& AttentionLoops::Best() { return KEEL_LIMITED_DISPATCH(GetAttentionLoops)(); }

}  // namespace keel
#endif
