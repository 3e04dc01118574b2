// The parameter store of a model that is partly frozen.
#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "framework/training/engine/parameter_store.h"

namespace keel {

// Keeps the frozen parameters in one store of the job's GradientSync, and the others in a second.
// The first has no gradients and no master weights. slices() lists only the second's.
class SplitStore : public ParameterStore {
 public:
  // With a `lender`, this store allocates none of the parameters that the lender holds frozen, and
  // reads the lender's parameters of the same names. The lender must outlive it.
  SplitStore(const GradientSync& sync, const StoreRequest& request, const SplitStore* lender);

  void Prefetch(const Bundle& bundle) override;
  void Acquire(const Bundle& bundle) override;
  void Release(const Bundle& bundle) override;

  void BeginGradients() override;
  void OpenGradients(const Bundle& bundle) override;
  void CloseGradients(const Bundle& bundle, bool last) override;
  void FinishGradients() override;

  // If this stage trains nothing, there is one empty slice.
  const std::vector<OwnedSlice>& slices() const override;
  void Publish() override;
  Group slice_owners() const override;

  // Returns the store into which the frozen weights must be loaded, or null if there is none or it
  // is the lender's.
  ParameterStore* own_frozen_store() const { return own_frozen_store_.get(); }

 private:
  // The two parts of one of the model's bundles.
  struct Parts {
    Bundle trained;
    Bundle frozen;                 // It is empty if there is a lender.
    const Bundle* lent = nullptr;  // The lender's frozen part.
    std::vector<std::pair<Parameter*, const Parameter*>> borrowers;  // Each with its source.
  };

  void Borrow(const Bundle& bundle, const SplitStore& lender, Parts& parts);
  void ForBothParts(const Bundle& bundle, void (ParameterStore::*action)(const Bundle&));

  std::map<const Bundle*, Parts> parts_;
  std::unique_ptr<ParameterStore> trained_store_;  // Either store is null if it would be empty.
  std::unique_ptr<ParameterStore> own_frozen_store_;
  ParameterStore* frozen_store_ = nullptr;
  std::vector<OwnedSlice> no_slices_;
};

}  // namespace keel
