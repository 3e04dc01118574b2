// The extension point for pipeline schedules, which order a step's forward and backward passes.
//
// The layers are divided into chunks, the same number for each stage. Chunk c runs on stage c mod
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

// The passes of this rank's pipeline stage. The engine implements them, and a Schedule calls them.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual const Group& pipeline() const = 0;
  // Returns the number of micro-batches in the step. It is the same on all ranks, and at least 1.
  virtual int64_t micro_batches() const = 0;
  // Returns false in evaluation, where the schedule must not call Backward.
  virtual bool trains() const = 0;

  // The schedule must call each of these once for every slot of this stage, taking each chunk's
  // micro-batches in order. The argument is what the neighbouring chunk returned, or an undefined
  // tensor at either end of the model.
  virtual at::Tensor Forward(Slot slot, const at::Tensor& activation) = 0;
  virtual at::Tensor Backward(Slot slot, const at::Tensor& gradient) = 0;

  // These allocate buffers in which to receive the arguments of Forward and Backward.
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
