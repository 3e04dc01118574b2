// A model on one rank, run a block at a time.
#pragma once

#include <memory>
#include <vector>

#include "framework/base/status.h"
#include "framework/distributed/parallel_state.h"
#include "framework/engine/parameter_store.h"
#include "framework/kernels/fused_head.h"
#include "framework/model/model.h"
#include "framework/model/weight_source.h"

namespace keel {

// All ranks call each method together.
class ModelRunner {
 public:
  // What a forward pass leaves for its backward pass. Autograd's graph is cut between blocks.
  struct BlockPass {
    at::Tensor input;
    at::Tensor output;
  };
  using Tape = std::vector<BlockPass>;

  ModelRunner(const Architecture& architecture, const ParallelState& state,
              const GradientSync& sync, at::ScalarType type, bool frozen);

  // Refuses weights that are not finite.
  absl::Status Load(const WeightSource& source);

  // Returns the head's input, detached. Without a tape, nothing is kept for a backward pass.
  at::Tensor Forward(const BlockInputs& inputs, Tape* tape);
  // `last` says that this is the step's last micro-batch.
  void Backward(Tape tape, at::Tensor grad, bool last);

  // The head's weight is acquired from OpenHead to CloseHead.
  FusedHead OpenHead(bool with_gradient);
  void CloseHead(bool with_gradient, bool last);

  const Model& model() const { return model_; }
  ParameterStore& store() const { return *store_; }

 private:
  const Bundle& head_bundle() const { return model_.bundles()[model_.head_bundle()]; }

  Group tp_;
  Model model_;
  std::unique_ptr<ParameterStore> store_;
};

}  // namespace keel
