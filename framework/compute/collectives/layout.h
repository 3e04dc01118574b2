// Describes how a job is split: the size of each kind of parallelism, the ZeRO stage, and
// activation recomputation.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "framework/core/config/options.h"

namespace keel {

// Holds one number for each axis of the mesh: either the mesh's sizes or a rank's coordinates.
struct Axes {
  int dp = 0;  // Data parallelism.
  int sp = 0;  // Ulysses sequence parallelism.
  int cp = 0;  // Context parallelism by ring attention.
  int tp = 0;  // Tensor parallelism.
  int pp = 0;  // Pipeline parallelism.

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

// Activation checkpointing: which activations the backward pass recomputes, so that the forward
// pass need not save them.
enum class Recompute : uint8_t {
  kNone,
  kSelective,  // Recomputes the outputs of norms and activation functions: large, but cheap.
  kFull,       // Saves only each block's input, and recomputes the rest.
};

struct Layout {
  static constexpr int kMostRanks = 1 << 20;

  // Reads the layout from the config's `parallel` section.
  static Layout Read(Options parallel);

  int ranks() const { return size.dp * size.sp * size.cp * size.tp * size.pp; }
  int replicas() const { return size.dp * size.sp * size.cp; }
  // Lists the settings that differ from their defaults, as in "dp=2,sp=2". If there are none, it
  // returns "one rank".
  std::string ToString() const;

  Axes size = {1, 1, 1, 1, 1};
  int zero = 0;  // The ZeRO stage, from 0 to 3.
  Recompute recompute = Recompute::kNone;
  int ep = 1;  // Expert parallelism. It divides the replicas, and adds no ranks.
};

}  // namespace keel
