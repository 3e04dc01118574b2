// The peak FLOPs of NVIDIA's GPUs, from their data sheets.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <utility>

namespace keel {

// Returns the peak FLOPs per second for dense bfloat16 matmuls, given the GPU's name as the driver
// reports it. An unknown GPU gives nullopt.
inline std::optional<double> RatedBfloat16Flops(std::string_view name) {
  // The first entry that occurs in the name is used, so more specific entries come first.
  constexpr std::array<std::pair<std::string_view, double>, 8> kRatings = {
      {{"A100", 312e12},
       {"H100 PCIe", 756e12},
       {"H100 NVL", 835e12},
       {"H200 NVL", 835e12},
       {"H100", 989e12},
       {"H200", 989e12},
       {"NVIDIA B200", 2250e12},
       {"L40S", 362e12}}};
  // A MIG slice has only part of its GPU's speed, and "RTX A1000" must not match "A100".
  if (name.find("MIG") != name.npos || name.find("RTX") != name.npos) return std::nullopt;
  for (const auto& [model, flops] : kRatings) {
    if (name.find(model) != name.npos) return flops;
  }
  return std::nullopt;
}

}  // namespace keel
