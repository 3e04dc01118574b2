// The extension point that orders a step's passes.
//
// The layers are cut into chunks, a whole number for each stage, and chunk c runs on stage c mod
// pp.
#pragma once

#include <cstdint>
#include <string_view>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/group.h"
#include "framework/compute/collectives/layout.h"

namespace keel {

// One micro-batch in one chunk.
struct Slot {
  auto operator<=>(const Slot&) const = default;

  int64_t micro_batch = 0;
  int chunk = 0;
};

// What the engine offers a schedule: the passes of this rank's stage.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual const Group& pipeline() const = 0;
  // The same on all ranks, and at least 1.
  virtual int64_t micro_batches() const = 0;
  // False in evaluation, where Backward is not called.
  virtual bool trains() const = 0;

  // Each is called once for each slot of the stage, and for a chunk's micro-batches in order. They
  // take what the neighbouring chunk returned, or an undefined tensor at either end of the model.
  virtual at::Tensor Forward(Slot slot, const at::Tensor& activation) = 0;
  virtual at::Tensor Backward(Slot slot, const at::Tensor& gradient) = 0;

  // Tensors to receive those arguments in.
  virtual at::Tensor EmptyActivation(int64_t micro_batch) = 0;
  virtual at::Tensor EmptyGradient(int64_t micro_batch) = 0;
};

class Schedule {
 public:
  static constexpr std::string_view kKind = "pipeline schedule";

  virtual ~Schedule() = default;

  virtual bool Supports(const Layout& /*layout*/) const { return true; }
  virtual int chunks_per_stage() const { return 1; }

  // All ranks call this together.
  virtual void Run(Stage& stage) const = 0;
};

}  // namespace keel
