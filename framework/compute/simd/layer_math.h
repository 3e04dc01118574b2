// The fused kernels of a decoder layer: SwiGLU, the rotary embedding, and RMSNorm with the residual
// add. All of their arithmetic and indexing is here, and the CPU runs the same code as the GPU.
//
// A kernel is a struct of pointers and sizes. Each row is shared by kRowLanes lanes, which form a
// warp on a GPU. Most kernels have one phase, Run. A kernel that reduces over the row has two: each
// lane returns its partial sum from PartialSum, and every lane then gets the total in Finish. Every
// sum is taken in a fixed order.
//
// `kPack` elements are loaded or stored at once, so `kPack` must divide every width and stride.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "framework/compute/simd/gpu_lanes.h"

namespace keel {

inline constexpr int kRowLanes = 32;

// This trait is not a concept, because CMake 3.25.1 makes nvcc compile this file as C++17.
template <typename RowKernel, typename = void>
inline constexpr bool kSumsOverRow = false;
template <typename RowKernel>
inline constexpr bool kSumsOverRow<RowKernel, std::void_t<decltype(&RowKernel::PartialSum)>> = true;

template <typename Wide>
KEEL_ANYWHERE Wide Sigmoid(Wide x) {
  return 1 / (1 + std::exp(-x));
}

// y = silu(gate) * up. A row is a token.
template <typename Stored, int kPack>
struct SwiGluForward {
  KEEL_ANYWHERE void Run(int64_t row, Lane lane) const {
    const Stored* gates = gate_and_up + 2 * row * width;
    for (int column = lane.index * kPack; column < width; column += lane.count * kPack) {
      const auto gate = LoadWide<kPack>(gates + column);
      auto out = LoadWide<kPack>(gates + width + column);
      for (int i = 0; i < kPack; ++i) out[i] *= gate[i] * Sigmoid(gate[i]);
      StoreRounded(y + row * width + column, out);
    }
  }

  const Stored* gate_and_up;  // [tokens, 2 * width]
  Stored* y;                  // [tokens, width]
  int width;
};

template <typename Stored, int kPack>
struct SwiGluBackward {
  KEEL_ANYWHERE void Run(int64_t row, Lane lane) const {
    for (int column = lane.index * kPack; column < width; column += lane.count * kPack) {
      const int64_t at_gate = 2 * row * width + column;
      const auto grad = LoadWide<kPack>(y_grad + row * width + column);
      const auto gate = LoadWide<kPack>(gate_and_up + at_gate);
      const auto up = LoadWide<kPack>(gate_and_up + at_gate + width);
      Packet<WideOf<Stored>, kPack> gate_grad, up_grad;
      for (int i = 0; i < kPack; ++i) {
        const auto sigmoid = Sigmoid(gate[i]);
        gate_grad[i] = grad[i] * up[i] * sigmoid * (1 + gate[i] * (1 - sigmoid));
        up_grad[i] = grad[i] * gate[i] * sigmoid;
      }
      StoreRounded(input_grad + at_gate, gate_grad);
      StoreRounded(input_grad + at_gate + width, up_grad);
    }
  }

  const Stored* y_grad;       // [tokens, width]
  const Stored* gate_and_up;  // [tokens, 2 * width]
  Stored* input_grad;         // [tokens, 2 * width]
  int width;
};

// Rotates each pair (x[i], x[i + half]) of the first `rotated_heads` heads, and copies the other
// heads. A row is a token. The backward pass is the same with a `direction` of -1.
template <typename Stored, int kPack>
struct RotateHeads {
  using Wide = WideOf<Stored>;

  KEEL_ANYWHERE void Run(int64_t row, Lane lane) const {
    for (int pair = lane.index * kPack; pair < heads * half; pair += lane.count * kPack) {
      const int head = pair / half;
      const int column = pair % half;
      const Stored* in = x + row * token_stride + head * head_stride + column;
      auto first = LoadWide<kPack>(in);
      auto second = LoadWide<kPack>(in + half);
      if (head < rotated_heads) {
        const auto cosines = LoadWide<kPack>(cos + row * half + column);
        const auto sines = LoadWide<kPack>(sin + row * half + column);
        for (int i = 0; i < kPack; ++i) {
          const Wide sine = direction * sines[i];
          const Wide rotated = first[i] * cosines[i] - second[i] * sine;
          second[i] = second[i] * cosines[i] + first[i] * sine;
          first[i] = rotated;
        }
      }
      Stored* out = y + (row * heads + head) * 2 * half + column;
      StoreRounded(out, first);
      StoreRounded(out + half, second);
    }
  }

  const Stored* x;  // [tokens, heads, 2 * half], with these strides:
  int64_t token_stride;
  int64_t head_stride;
  const Wide* cos;  // [tokens, half]
  const Wide* sin;
  Stored* y;  // Contiguous.
  int heads;
  int rotated_heads;
  int half;
  Wide direction;
};

// sum = x + addend, and y = RMSNorm(sum). Without an addend, y = RMSNorm(x). A row is a token.
//
// The kernel rounds wherever unfused operators would, so recomputing the norm from `sum` gives a
// bitwise identical result.
template <typename Stored, int kPack>
struct RmsNormForward {
  using Wide = WideOf<Stored>;

  KEEL_ANYWHERE static Wide Rounded(Wide value) {
    return static_cast<Wide>(static_cast<Stored>(value));
  }

  KEEL_ANYWHERE Wide PartialSum(int64_t row, Lane lane) const {
    Wide squares = 0;
    for (int column = lane.index * kPack; column < width; column += lane.count * kPack) {
      auto input = LoadWide<kPack>(x + row * width + column);
      if (addend != nullptr) {
        const auto more = LoadWide<kPack>(addend + row * width + column);
        for (int i = 0; i < kPack; ++i) input[i] = Rounded(input[i] + more[i]);
        StoreRounded(sum + row * width + column, input);
      }
      for (int i = 0; i < kPack; ++i) squares += input[i] * input[i];
    }
    return squares;
  }

  // A lane reads back only the part of `sum` that it wrote itself, so no barrier is needed.
  KEEL_ANYWHERE void Finish(int64_t row, Lane lane, Wide squares) const {
    const Wide row_scale = 1 / std::sqrt(squares / width + eps);
    if (lane.index == 0) scale[row] = row_scale;
    const Stored* input = (addend != nullptr ? sum : x) + row * width;
    for (int column = lane.index * kPack; column < width; column += lane.count * kPack) {
      const auto weights = LoadWide<kPack>(weight + column);
      auto out = LoadWide<kPack>(input + column);
      for (int i = 0; i < kPack; ++i) out[i] = Rounded(out[i] * row_scale) * weights[i];
      StoreRounded(y + row * width + column, out);
    }
  }

  const Stored* x;       // [tokens, width]
  const Stored* addend;  // [tokens, width], or null.
  const Stored* weight;  // [width]
  Stored* sum;           // Null if `addend` is.
  Stored* y;
  Wide* scale;  // [tokens]
  int width;
  Wide eps;
};

// Computes the gradient of the norm's input, and adds the gradient that reaches that input through
// the residual connection. A row is a token.
template <typename Stored, int kPack>
struct RmsNormBackward {
  using Wide = WideOf<Stored>;

  KEEL_ANYWHERE Wide PartialSum(int64_t row, Lane lane) const {
    Wide dot = 0;
    for (int column = lane.index * kPack; column < width; column += lane.count * kPack) {
      const auto grad = LoadWide<kPack>(y_grad + row * width + column);
      const auto input = LoadWide<kPack>(x + row * width + column);
      const auto weights = LoadWide<kPack>(weight + column);
      for (int i = 0; i < kPack; ++i) dot += grad[i] * weights[i] * input[i];
    }
    return dot;
  }

  // The gradient's component along x is removed, because rescaling x does not change the output.
  KEEL_ANYWHERE void Finish(int64_t row, Lane lane, Wide dot) const {
    const Wide row_scale = scale[row];
    const Wide along = dot * row_scale / width * row_scale;
    for (int column = lane.index * kPack; column < width; column += lane.count * kPack) {
      const int64_t place = row * width + column;
      const auto input = LoadWide<kPack>(x + place);
      const auto weights = LoadWide<kPack>(weight + column);
      auto out = LoadWide<kPack>(y_grad + place);
      for (int i = 0; i < kPack; ++i) out[i] = (out[i] * weights[i] - input[i] * along) * row_scale;
      if (residual_grad != nullptr) {
        const auto more = LoadWide<kPack>(residual_grad + place);
        for (int i = 0; i < kPack; ++i) out[i] += more[i];
      }
      StoreRounded(x_grad + place, out);
    }
  }

  const Stored* y_grad;         // [tokens, width]
  const Stored* x;              // [tokens, width]
  const Stored* residual_grad;  // [tokens, width], or null.
  const Stored* weight;         // [width]
  const Wide* scale;            // [tokens]
  Stored* x_grad;
  int width;
};

// Computes a partial sum of the norm weight's gradient for each tile of kTileTokens tokens. The
// sums stay in `Wide`, and are never rounded to `Stored`. Here a row is not a token: it is
// kRowColumns columns of one tile, which gives each lane one pack.
template <typename Stored, int kPack>
struct RmsNormWeightSums {
  using Wide = WideOf<Stored>;
  static constexpr int kTileTokens = 32;
  static constexpr int kRowColumns = kRowLanes * kPack;

  KEEL_ANYWHERE int rows_per_tile() const { return (width + kRowColumns - 1) / kRowColumns; }

  KEEL_ANYWHERE void Run(int64_t row, Lane lane) const {
    const int64_t tile = row / rows_per_tile();
    const int64_t column = row % rows_per_tile() * kRowColumns + lane.index * kPack;
    if (column >= width) return;
    const int64_t end = (tile + 1) * kTileTokens < tokens ? (tile + 1) * kTileTokens : tokens;
    Packet<Wide, kPack> total = {};
    for (int64_t token = tile * kTileTokens; token < end; ++token) {
      const auto grad = LoadWide<kPack>(y_grad + token * width + column);
      const auto input = LoadWide<kPack>(x + token * width + column);
      for (int i = 0; i < kPack; ++i) total[i] += grad[i] * (input[i] * scale[token]);
    }
    StoreRounded(sums + tile * width + column, total);
  }

  const Stored* y_grad;  // [tokens, width]
  const Stored* x;       // [tokens, width]
  const Wide* scale;     // [tokens]
  Wide* sums;            // [tiles, width]
  int64_t tokens;
  int width;
};

}  // namespace keel
