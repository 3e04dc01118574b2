// One rank's part of a model, run a block at a time.
#pragma once

#include <memory>
#include <vector>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/core/base/status.h"
#include "framework/training/architecture/model.h"
#include "framework/training/architecture/weight_source.h"
#include "framework/training/engine/engine_settings.h"
#include "framework/training/engine/readout.h"
#include "framework/training/engine/split_store.h"

namespace keel {

// The ranks of a pipeline stage must call each method together.
class ModelRunner {
 public:
  // What a chunk's forward pass leaves for its backward pass. Autograd's graph is cut between
  // blocks.
  struct Tape {
    struct BlockPass {
      at::Tensor input;
      at::Tensor output;  // Undefined if it is to be recomputed.
    };

    BlockInputs inputs;
    std::vector<BlockPass> blocks;     // Those from the first trained block on.
    std::vector<int64_t> input_shape;  // It is empty for the model's first chunk.
  };

  // A frozen runner may have a `lender`, whose frozen weights it then reads instead of holding a
  // copy. The lender must outlive it.
  ModelRunner(std::shared_ptr<const Architecture> architecture, const ParallelState& state,
              const EngineSettings& settings, bool frozen, const ModelRunner* lender = nullptr);

  // Loads this rank's weights from `source`. Returns an error if any of them is not finite.
  absl::Status Load(const WeightSource& source);

  // Runs one of this stage's chunks. Without a tape, nothing is kept for a backward pass.
  at::Tensor Forward(int chunk, const BlockInputs& inputs, at::Tensor hidden, Tape* tape);
  // Returns the gradient of the chunk's input. `last` says that this is the step's last
  // micro-batch.
  at::Tensor Backward(int chunk, Tape tape, at::Tensor grad, bool last);

  // Only the last stage calls these. The heads' weights are valid from OpenHeads until CloseHeads.
  OutputHeads OpenHeads(bool with_gradient, double temperature = 1);
  void CloseHeads(bool with_gradient, bool last);

  // Between these two calls, all of this stage's weights stay gathered. Forward passes then need no
  // other replica, so each replica may run its own number of them. No backward pass may run.
  void HoldWeights();
  void ReleaseWeights();

  int chunks() const { return static_cast<int>(chunks_.size()); }
  ModelShape shape() const { return architecture_->shape(); }
  const ParallelState& state() const { return state_; }
  // The model describes all parameters, but the store holds only those of this stage. Its
  // slices leave out frozen parameters, unless the whole runner is frozen.
  const Model& model() const { return model_; }
  ParameterStore& store() const { return *store_; }

  // ReplicasOf returns the ranks that use the same shard of the parameter as this one does.
  // SliceOwnersOf returns those among which ZeRO divides that shard, or else this rank alone.
  const Group& ReplicasOf(const Parameter& parameter) const {
    return parameter.expert ? state_.expert_replicas : state_.replicas;
  }
  Group SliceOwnersOf(const Parameter& parameter) const {
    return parameter.expert ? expert_slice_owners_ : store_->slice_owners();
  }
  const Group& expert_slice_owners() const { return expert_slice_owners_; }

 private:
  const Bundle& bundle(int64_t block) const { return model_.bundles()[block]; }
  std::vector<const Bundle*> head_bundles() const;
  void Release(const Bundle& bundle) const {
    if (!holds_weights_) store_->Release(bundle);
  }

  std::shared_ptr<const Architecture> architecture_;
  ParallelState state_;
  Model model_;
  std::vector<Range> chunks_;  // The range of blocks in each chunk.
  int64_t first_trained_block_;
  std::unique_ptr<ParameterStore> store_;
  // If some weights are frozen, the stores that keep them apart. Under ep, the second is for
  // experts.
  std::array<const SplitStore*, 2> split_stores_{};
  Group expert_slice_owners_;
  std::vector<const Bundle*> stage_bundles_;
  bool holds_weights_ = false;
};

}  // namespace keel
