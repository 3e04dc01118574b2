// SIMD loops for decoding, in float32. A step has few tokens, so it is limited by reading the
// weights and the KV cache, and these loops read each once.
#pragma once

#include <array>
#include <cstdint>

#include "framework/core/base/range.h"

namespace keel {

class DecodeLoops {
 public:
  // The head size, and the padded number of tokens, must be multiples of this.
  static constexpr int64_t kSizeUnit = 16;

  // One token's query heads that share a key head. All matrices are contiguous, with rows of `size`
  // elements.
  struct Queries {
    const float* q;
    float* output;
    int64_t heads;
    int64_t size;
    const float* keys;
    const float* values;
    std::array<Range, 2> rows;  // Of `keys` and `values`.
    float scale;
    float soft_cap;  // 0 means none.
  };

  // Computes out[token][i] = dot(x[token], weight[i]) for the weight's rows i in `outputs`.
  struct ThinProduct {
    const float* x_transposed;  // [depth, padded tokens], with zeros for the padding.
    int64_t tokens;
    int64_t padded_tokens;
    int64_t depth;
    const float* weight;
    int64_t weight_stride;
    float* out;
    int64_t out_stride;
  };

  // Returns the implementation for the widest SIMD instructions that this CPU supports.
  static const DecodeLoops& Best();

  virtual ~DecodeLoops() = default;

  virtual void Attend(const Queries& queries) const = 0;
  // Writes the given columns of x as rows of a ThinProduct's `x_transposed`.
  virtual void Transpose(const float* x, int64_t x_stride, int64_t tokens, Range columns,
                         float* x_transposed, int64_t padded_tokens) const = 0;
  virtual void Multiply(const ThinProduct& product, Range outputs) const = 0;
};

}  // namespace keel
