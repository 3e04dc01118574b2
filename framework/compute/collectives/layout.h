// How a job is split: the ranks along each axis of the mesh, and what each keeps in memory.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "framework/core/config/options.h"

namespace keel {

// One number for each axis: the sizes of a mesh, or a rank's place in it.
struct Axes {
  int dp = 0;  // Data.
  int sp = 0;  // Sequence, exchanged for heads.
  int cp = 0;  // Sequence, around a ring.
  int tp = 0;  // Tensor.
  int pp = 0;  // Pipeline.

  auto operator<=>(const Axes&) const = default;
};

struct NamedAxis {
  std::string_view name;
  int Axes::* member;
};
inline constexpr std::array<NamedAxis, 5> kAxes = {{{"dp", &Axes::dp},
                                                    {"sp", &Axes::sp},
                                                    {"cp", &Axes::cp},
                                                    {"tp", &Axes::tp},
                                                    {"pp", &Axes::pp}}};

// What the backward pass computes again, rather than the forward pass keeping it.
enum class Recompute : uint8_t {
  kNone,
  kSelective,  // What is cheap and large: the outputs of norms and activation functions.
  kFull,       // All but each block's input.
};

struct Layout {
  static constexpr int kMostRanks = 1 << 20;

  static Layout Read(Options parallel);

  int ranks() const { return size.dp * size.sp * size.cp * size.tp * size.pp; }
  int replicas() const { return size.dp * size.sp * size.cp; }
  // What differs from one rank, as in "dp=2,sp=2"; or "one rank".
  std::string ToString() const;

  Axes size = {1, 1, 1, 1, 1};
  int zero = 0;
  Recompute recompute = Recompute::kNone;
};

}  // namespace keel
