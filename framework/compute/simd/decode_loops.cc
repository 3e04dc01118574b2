#include "framework/compute/simd/decode_loops.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

// Highway compiles this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "framework/compute/simd/decode_loops.cc"
#include <hwy/foreach_target.h>

#include "framework/compute/simd/tile_matmul.h"

HWY_BEFORE_NAMESPACE();
namespace keel::HWY_NAMESPACE {
namespace {

// Writes the dot products of `kHeads` queries with each of the keys `rows`. The scores of
// consecutive heads start `stride` apart.
template <int kHeads>
void ScoreKeys(const float* q, const float* keys, Range rows, int64_t size, float* scores,
               int64_t stride) {
  for (int64_t row = rows.begin; row < rows.end; ++row, ++scores) {
    Floats sums[kHeads];
    for (Floats& sum : sums) sum = All(0);
    for (int64_t i = 0; i < size; i += kLanes) {
      const Floats key = hn::LoadU(kFloats, keys + row * size + i);
      for (int head = 0; head < kHeads; ++head)
        sums[head] = hn::MulAdd(hn::LoadU(kFloats, q + head * size + i), key, sums[head]);
    }
    for (int head = 0; head < kHeads; ++head) scores[head * stride] = SumOf(sums[head]);
  }
}

void SoftmaxInPlace(float* scores, int64_t count, float scale) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  Floats most = All(kLowest);
  Across(count, [&](auto at) HWY_ATTR { most = hn::Max(most, at.Load(scores, kLowest)); });
  const Floats largest = All(hn::ReduceMax(kFloats, most));
  Across(count, [&](auto at)
                    HWY_ATTR { at.Store(Exp((at.Load(scores) - largest) * All(scale)), scores); });
  Floats total = All(0);
  Across(count, [&](auto at) HWY_ATTR { total = total + at.Load(scores); });
  const Floats factor = All(1 / SumOf(total));
  Across(count, [&](auto at) HWY_ATTR { at.Store(at.Load(scores) * factor, scores); });
}

// A strip's accumulators must fit in the vector registers, and AVX-512 has twice as many of those.
constexpr int64_t kStripRows = 6;
constexpr int kMostVectors = kLanes == 16 ? 4 : 2;

// Multiplies the weight's rows `weights` with `kVectors` vectors of tokens, which start at `x`. Row
// i's results go to out + i * out_stride. The weight's elements are broadcast from where they lie.
// A library's matmul would first copy them into panels, which for so few tokens takes as long as
// the arithmetic.
template <int kVectors>
void MultiplyStrip(const std::array<const float*, kStripRows>& weights, const float* x,
                   int64_t x_stride, int64_t depth, float* out, int64_t out_stride) {
  Floats sums[kStripRows][kVectors];
  HWY_UNROLL(6)
  for (auto& row : sums) {
    for (Floats& sum : row) sum = All(0);
  }
  std::array<const float*, kStripRows> next = weights;
  const auto add = [&](int k) HWY_ATTR __attribute__((always_inline)) {
    Floats across[kVectors];
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j) across[j] = hn::LoadU(kFloats, x + j * kLanes);
    x += x_stride;
    HWY_UNROLL(6)
    for (int i = 0; i < kStripRows; ++i) {
      const Floats factor = All(next[i][k]);
      HWY_UNROLL(4)
      for (int j = 0; j < kVectors; ++j) sums[i][j] = hn::MulAdd(factor, across[j], sums[i][j]);
    }
  };
  for (; depth >= 8; depth -= 8) {
    HWY_UNROLL(8)
    for (int k = 0; k < 8; ++k) add(k);
    HWY_UNROLL(6)
    for (const float*& row : next) {
      row += 8;
      asm("" : "+r"(row));  // This keeps the compiler from indexed addresses, which decode slower.
    }
  }
  for (int k = 0; k < depth; ++k) add(k);
  HWY_UNROLL(6)
  for (int i = 0; i < kStripRows; ++i) {
    HWY_UNROLL(4)
    for (int j = 0; j < kVectors; ++j)
      hn::StoreU(sums[i][j], kFloats, out + i * out_stride + j * kLanes);
  }
}

// Transposes up to kLanes rows and columns. It writes `width` elements to each row of `to`, and
// those past `rows` are zero.
void TransposeSquare(const float* from, int64_t from_stride, int64_t rows, int64_t columns,
                     float* to, int64_t to_stride, int64_t width) {
  Floats square[kLanes];
  HWY_UNROLL(16)
  for (int64_t i = 0; i < kLanes; ++i)
    square[i] = i < rows ? hn::LoadN(kFloats, from + i * from_stride, columns) : All(0);
  // Each round moves one bit of an element's row number into its column number.
  HWY_UNROLL(4)
  for (int64_t bit = 1; bit < kLanes; bit *= 2) {
    Floats mixed[kLanes];
    HWY_UNROLL(8)
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(kFloats, square[i], square[i + kLanes / 2]);
      mixed[2 * i + 1] = hn::InterleaveWholeUpper(kFloats, square[i], square[i + kLanes / 2]);
    }
    HWY_UNROLL(16)
    for (int64_t i = 0; i < kLanes; ++i) square[i] = mixed[i];
  }
  HWY_UNROLL(16)
  for (int64_t i = 0; i < kLanes; ++i) {
    if (i < columns) hn::StoreN(square[i], kFloats, to + i * to_stride, width);
  }
}

class Decoding : public DecodeLoops {
 public:
  void Attend(const Queries& in) const override {
    const int64_t count = in.rows[0].size() + in.rows[1].size();
    thread_local std::vector<float> scores;
    scores.resize(in.heads * count);
    const std::array<float*, 2> parts = {scores.data(), scores.data() + in.rows[0].size()};
    for (size_t part = 0; part < parts.size(); ++part) {
      constexpr std::array kScorers = {ScoreKeys<1>, ScoreKeys<2>, ScoreKeys<3>, ScoreKeys<4>};
      for (int64_t head = 0; head < in.heads; head += std::ssize(kScorers)) {
        kScorers[std::min(in.heads - head, std::ssize(kScorers)) - 1](
            in.q + head * in.size, in.keys, in.rows[part], in.size, parts[part] + head * count,
            count);
      }
    }
    if (in.soft_cap > 0) {
      const Floats factor = All(in.scale / in.soft_cap);
      Across(std::ssize(scores), [&](auto at) HWY_ATTR {
        at.Store(hn::Tanh(kFloats, at.Load(parts[0]) * factor), parts[0]);
      });
    }
    for (int64_t head = 0; head < in.heads; ++head)
      SoftmaxInPlace(scores.data() + head * count, count, in.soft_cap > 0 ? in.soft_cap : in.scale);
    for (size_t part = 0; part < parts.size(); ++part) {
      const Range rows = in.rows[part];
      TileMatmul{in.output, in.size,     parts[part],
                 count,     1,           in.values + rows.begin * in.size,
                 in.size,   rows.size(), /*adds=*/part > 0}
          .Run(in.heads, in.size);
    }
  }

  void Transpose(const float* x, int64_t x_stride, int64_t tokens, Range columns,
                 float* x_transposed, int64_t padded_tokens) const override {
    for (int64_t k = columns.begin; k < columns.end; k += kLanes) {
      for (int64_t token = 0; token < padded_tokens; token += kLanes) {
        TransposeSquare(x + std::min(token, tokens - 1) * x_stride + k, x_stride, tokens - token,
                        std::min(kLanes, columns.end - k), x_transposed + k * padded_tokens + token,
                        padded_tokens, kLanes);
      }
    }
  }

  // The outputs are divided into kStripRows parts, and a strip has one row of each. Successive
  // strips then read the weight as a few long streams, which the processor prefetches well. Their
  // results are collected until they fill whole cache lines of `out`.
  void Multiply(const ThinProduct& in, Range outputs) const override {
    constexpr std::array kPasses = {MultiplyStrip<1>, MultiplyStrip<2>,
                                    MultiplyStrip<std::min(3, kMostVectors)>,
                                    MultiplyStrip<kMostVectors>};
    constexpr int64_t kStrips = 16;
    thread_local std::vector<float> collected;
    collected.resize(kStripRows * kStrips * in.padded_tokens);
    const int64_t vectors = DivideRoundingUp(in.tokens, kLanes);
    const int64_t part = DivideRoundingUp(outputs.size(), kStripRows);
    for (int64_t done = 0; done < part; done += kStrips) {
      const int64_t strips = std::min(kStrips, part - done);
      const auto first_row = [&](int64_t i) { return outputs.begin + i * part + done; };
      for (int64_t strip = 0; strip < strips; ++strip) {
        std::array<const float*, kStripRows> weights{};
        for (int64_t i = 0; i < kStripRows; ++i)
          weights[i] =
              in.weight + std::min(first_row(i) + strip, outputs.end - 1) * in.weight_stride;
        for (int64_t vector = 0; vector < vectors; vector += kMostVectors) {
          kPasses[std::min<int64_t>(vectors - vector, kMostVectors) - 1](
              weights, in.x_transposed + vector * kLanes, in.padded_tokens, in.depth,
              collected.data() + strip * in.padded_tokens + vector * kLanes,
              kStrips * in.padded_tokens);
        }
      }
      for (int64_t i = 0; i < kStripRows; ++i) {
        const int64_t count = std::min(strips, outputs.end - first_row(i));
        for (int64_t strip = 0; strip < count; strip += kLanes) {
          const int64_t rows = std::min(kLanes, count - strip);
          for (int64_t token = 0; token < in.tokens; token += kLanes) {
            TransposeSquare(collected.data() + (i * kStrips + strip) * in.padded_tokens + token,
                            in.padded_tokens, rows, std::min(kLanes, in.tokens - token),
                            in.out + token * in.out_stride + first_row(i) + strip, in.out_stride,
                            rows);
          }
        }
      }
    }
  }
};

}  // namespace

const DecodeLoops& GetDecodeLoops() {
  static const Decoding loops;
  return loops;
}

}  // namespace keel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace keel {

HWY_EXPORT(GetDecodeLoops);
const DecodeLoops& DecodeLoops::Best() { return HWY_DYNAMIC_DISPATCH(GetDecodeLoops)(); }

}  // namespace keel
#endif
