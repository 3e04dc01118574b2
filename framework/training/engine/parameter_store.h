// A parameter store owns the memory of parameters and gradients, and sums the gradients over the
// replicas.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "framework/compute/collectives/group.h"
#include "framework/compute/collectives/layout.h"
#include "framework/compute/kernels/parameter.h"
#include "framework/training/optimizer/optimizer.h"

namespace keel {

// All replicas make the same calls in the same order, so any call may communicate.
class ParameterStore {
 public:
  virtual ~ParameterStore() = default;

  // A bundle's values are valid from Acquire until Release. Prefetch is a hint that an Acquire of
  // that bundle will follow.
  virtual void Prefetch(const Bundle& /*bundle*/) {}
  virtual void Acquire(const Bundle& /*bundle*/) {}
  virtual void Release(const Bundle& /*bundle*/) {}

  // BeginGradients and FinishGradients enclose a step. Kernels accumulate into a bundle's gradients
  // between OpenGradients and CloseGradients, and `last` says that the bundle will get no more in
  // this step. After FinishGradients, the slices hold the sums over all replicas.
  virtual void BeginGradients() = 0;
  virtual void OpenGradients(const Bundle& /*bundle*/) {}
  virtual void CloseGradients(const Bundle& bundle, bool last) = 0;
  virtual void FinishGradients() = 0;

  // There is one slice for each parameter, and it may be empty. Call Publish after writing to the
  // slices' values, so that kernels see the new weights.
  virtual const std::vector<OwnedSlice>& slices() const = 0;
  virtual void Publish() {}

  // Returns the ranks whose slices together make up this rank's part of the model. The group is
  // this rank alone if its slices are not sharded.
  virtual Group slice_owners() const { return {}; }
};

struct StoreRequest {
  std::vector<const Bundle*> bundles;  // In the order of the forward pass.
  Group replicas;
  at::TensorOptions compute;  // The device, and the dtype of the values that kernels read.
  bool frozen = false;        // If true, the store holds no gradients.
  int zero = 0;
  double bucket_bytes = 0;  // The minimum size of an all-reduce bucket.
};

// The extension point for gradient synchronisation. It creates the ParameterStore of each model.
class GradientSync {
 public:
  static constexpr std::string_view kKind = "gradient synchronisation";

  virtual ~GradientSync() = default;

  virtual bool Supports(const Layout& layout) const = 0;

  virtual std::unique_ptr<ParameterStore> MakeStore(const StoreRequest& request) const = 0;
};

}  // namespace keel
