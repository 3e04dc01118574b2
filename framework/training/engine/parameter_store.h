// Who holds the memory of parameters, and how their gradients are summed over replicas.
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

  // A bundle's values are valid from Acquire to Release. Prefetch announces an Acquire.
  virtual void Prefetch(const Bundle& /*bundle*/) {}
  virtual void Acquire(const Bundle& /*bundle*/) {}
  virtual void Release(const Bundle& /*bundle*/) {}

  // A step's gradients. Kernels add to a bundle's between Open and Close; `last` says that no more
  // will come in this step. After Finish, the slices hold the sums over all replicas.
  virtual void BeginGradients() = 0;
  virtual void OpenGradients(const Bundle& /*bundle*/) {}
  virtual void CloseGradients(const Bundle& bundle, bool last) = 0;
  virtual void FinishGradients() = 0;

  // One for each parameter, perhaps empty. Call Publish after writing to their values.
  virtual const std::vector<OwnedSlice>& slices() const = 0;
  virtual void Publish() {}

  // The ranks whose slices add up to this rank's part of the model; one rank if it has them all.
  virtual Group slice_owners() const { return {}; }
};

struct StoreRequest {
  std::vector<const Bundle*> bundles;  // In the order of the forward pass.
  Group replicas;
  at::TensorOptions compute;  // The device, and the type of the values that kernels read.
  bool frozen = false;        // No gradients.
  int zero = 0;
  double bucket_bytes = 0;  // The least that is worth a collective.
};

// The extension point that makes stores.
class GradientSync {
 public:
  static constexpr std::string_view kKind = "gradient synchronisation";

  virtual ~GradientSync() = default;

  virtual bool Supports(const Layout& layout) const = 0;

  virtual std::unique_ptr<ParameterStore> MakeStore(const StoreRequest& request) const = 0;
};

}  // namespace keel
