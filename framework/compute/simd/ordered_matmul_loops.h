// A float32 matmul whose result depends on neither the other rows and columns, nor the threads, nor
// the width of a vector.
//
// The inner dimension is cut into blocks of kBlock. A block's products are summed in order by fused
// multiply-adds, and then the blocks' sums are added in order.
#pragma once

#include <cstdint>

#include "framework/core/base/range.h"

namespace keel {

class OrderedMatmulLoops {
 public:
  static constexpr int64_t kBlock = 128;

  // What becomes of the values that are already in the result.
  enum class Start : uint8_t {
    kOverwrite,
    kAdd,            // They are the sum of earlier blocks.
    kContinueBlock,  // They are the unfinished sum of a block, in which all of these products lie.
  };

  struct Matrix {
    const float* data = nullptr;
    int64_t row_stride = 0;
    int64_t column_stride = 0;
  };

  // c = a @ b. The rows of c are contiguous.
  struct Product {
    Matrix a, b;
    float* c = nullptr;
    int64_t c_stride = 0;
    int64_t depth = 0;  // The inner dimension.
    Start start = Start::kOverwrite;
  };

  // Returns the implementation for the widest SIMD instructions that this CPU supports.
  static const OrderedMatmulLoops& Best();

  virtual ~OrderedMatmulLoops() = default;

  virtual int64_t panel_width() const = 0;
  // Computes part of c. There may be at most panel_width() columns.
  virtual void Multiply(const Product& product, Range rows, Range columns) const = 0;
};

}  // namespace keel
