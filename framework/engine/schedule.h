// The extension point that orders a step's passes.
#pragma once

#include <cstdint>
#include <string_view>

namespace keel {

// What the engine offers a schedule: the passes of one micro-batch on this rank's stage.
class Stage {
 public:
  virtual ~Stage() = default;

  // The same on all ranks, and at least 1.
  virtual int64_t micro_batches() const = 0;
  // False in evaluation, where Backward is not called.
  virtual bool trains() const = 0;

  // Each is called once for each micro-batch, in ascending order.
  virtual void Forward(int64_t micro_batch) = 0;
  virtual void Backward(int64_t micro_batch) = 0;
};

class Schedule {
 public:
  static constexpr std::string_view kKind = "pipeline schedule";

  virtual ~Schedule() = default;

  // All ranks call this together.
  virtual void Run(Stage& stage) const = 0;
};

}  // namespace keel
