// The parameter store of a model whose experts are divided among the ep ranks.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "framework/compute/collectives/parallel_state.h"
#include "framework/training/engine/parameter_store.h"

namespace keel {

// Keeps this rank's experts in one store, whose replicas are the ranks that hold the same experts,
// and the parameters of no expert in another. The other ranks' experts get no memory here.
class ExpertParallelStore : public ParameterStore {
 public:
  using MakeInner =
      std::function<std::unique_ptr<ParameterStore>(const StoreRequest& request, bool of_experts)>;

  ExpertParallelStore(const StoreRequest& request, const ParallelState& state,
                      const MakeInner& make_inner);

  void Prefetch(const Bundle& bundle) override { ForEachPart(bundle, &ParameterStore::Prefetch); }
  void Acquire(const Bundle& bundle) override { ForEachPart(bundle, &ParameterStore::Acquire); }
  void Release(const Bundle& bundle) override { ForEachPart(bundle, &ParameterStore::Release); }

  void BeginGradients() override;
  void OpenGradients(const Bundle& bundle) override {
    ForEachPart(bundle, &ParameterStore::OpenGradients);
  }
  void CloseGradients(const Bundle& bundle, bool last) override;
  void FinishGradients() override;

  const std::vector<OwnedSlice>& slices() const override { return slices_; }
  void Publish() override;

  // The first is for the parameters of no expert.
  Group slice_owners() const override { return stores_.front()->slice_owners(); }
  Group expert_slice_owners() const {
    return stores_.size() > 1 ? stores_.back()->slice_owners() : Group();
  }

 private:
  // The parameters of one of the model's bundles that are in one store.
  struct Part {
    Bundle parameters;
    ParameterStore* store = nullptr;
  };

  void ForEachPart(const Bundle& bundle,
                   const std::function<void(ParameterStore&, const Bundle&)>& action);

  std::map<const Bundle*, std::array<Part, 2>> parts_;
  std::vector<std::unique_ptr<ParameterStore>> stores_;  // The experts' is absent if it is empty.
  std::vector<OwnedSlice> slices_;
};

}  // namespace keel
