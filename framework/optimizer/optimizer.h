// The extension point for update rules.
#pragma once

#include <string_view>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/base/range.h"
#include "framework/model/parameter.h"

namespace keel {

// The elements of one parameter that this rank updates: all of its part, unless replicas share the
// work. Both tensors are flat, and float32 or wider.
struct OwnedSlice {
  const Parameter* parameter = nullptr;
  Range elements;  // Of the rank's part, flattened.
  at::Tensor value;
  at::Tensor grad;
};

// An update must work element by element, so that it is the same however parameters are sliced.
class Optimizer {
 public:
  static constexpr std::string_view kKind = "optimizer";

  virtual ~Optimizer() = default;

  // Given the same slices every time.
  virtual void Step(const std::vector<OwnedSlice>& slices, double rate) = 0;

  // How many numbers it keeps for each weight.
  virtual int state_size() const = 0;
};

}  // namespace keel
