// The extension point for what happens around a step.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/data/load.h"
#include "framework/engine/engine.h"
#include "framework/loss/loss.h"

namespace keel {

class Trainer {
 public:
  static constexpr std::string_view kKind = "trainer";

  virtual ~Trainer() = default;

  // The examples that it makes, which must be those that the loss needs.
  virtual Responses responses() const = 0;
  // Where a row keeps each response.
  virtual std::vector<Column> ResponseColumns(const DataSettings& data) const = 0;
  // Whether it is chosen for a loss that it fits, when the config names no trainer.
  virtual bool is_default() const { return false; }

  // What the user should know about the training data.
  virtual std::vector<std::string> Notes(const Dataset& /*examples*/) const { return {}; }

  // All ranks call this together.
  virtual Metrics Step(Engine& engine, const Batch& batch, const StepRequest& request) const {
    return engine.Train(engine.Plan(batch), request);
  }
};

}  // namespace keel
