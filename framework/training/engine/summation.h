// How the engine forms the sums whose order a layout would decide. This class adds in floating
// point, in whatever order is fastest. Exact mode overrides it.
#pragma once

#include <memory>
#include <vector>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/output/loggers/metrics.h"
#include "framework/training/architecture/attention.h"
#include "framework/training/architecture/model.h"
#include "framework/training/engine/parameter_store.h"

namespace keel {

class ModelRunner;

// The value of run.exact.
enum class Exactness : uint8_t { kOff, kBasic, kFull };

class Summation {
 public:
  using AttentionPtr = std::shared_ptr<const Attention>;

  virtual ~Summation() = default;

  virtual Exactness exactness() const { return Exactness::kOff; }

  // Returns the state with which a job computes, given the one that it connected.
  virtual ParallelState Adapt(ParallelState state) const { return state; }

  // Returns the store that a runner uses, given the one that its GradientSync made for `request`.
  // `state` outlives the result.
  virtual std::unique_ptr<ParameterStore> Adapt(std::unique_ptr<ParameterStore> store,
                                                const StoreRequest& /*request*/,
                                                const ParallelState& /*state*/) const {
    return store;
  }

  // Returns the attention of a rank that holds the whole micro-batch.
  virtual AttentionPtr UnsplitAttention(const std::vector<Segment>& segments) const {
    return LocalAttention(segments);
  }
  // Returns the attention that layers call, given one that sp or cp has split.
  virtual AttentionPtr Adapt(AttentionPtr split) const { return split; }

  // Ends a step's backward passes, and leaves the sums over all ranks in the store's slices. All
  // ranks must call this together, and then the next one.
  virtual void SumGradients(const ModelRunner& runner) const;
  // Returns the norm of those sums, as a float64 scalar on the device.
  virtual at::Tensor NormOfGradients(const ModelRunner& runner) const;

  // Adds to the metrics of a logged step, after its update. All ranks must call this together.
  virtual void Report(const ModelRunner& /*runner*/, Metrics& /*metrics*/) const {}
};

}  // namespace keel
