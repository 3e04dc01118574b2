#include "framework/training/engine/expert_store.h"

#include "framework/training/architecture/routing.h"

namespace keel {

ExpertParallelStore::ExpertParallelStore(const StoreRequest& request, const ParallelState& state,
                                         const MakeInner& make_inner) {
  for (const bool of_experts : {false, true}) {
    StoreRequest inner = request;
    inner.bundles.clear();
    if (of_experts) inner.replicas = state.expert_replicas;
    std::vector<Part*> used;
    for (const Bundle* bundle : request.bundles) {
      Part& part = parts_[bundle][of_experts ? 1 : 0];
      std::ranges::copy_if(
          *bundle, std::back_inserter(part.parameters), [&](const Parameter* each) {
            return each->expert.has_value() == of_experts && IsHeldBy(state.ep, *each);
          });
      if (of_experts && part.parameters.empty()) continue;
      used.push_back(&part);
      inner.bundles.push_back(&part.parameters);
    }
    if (used.empty()) continue;
    ParameterStore& store = *stores_.emplace_back(make_inner(inner, of_experts));
    for (Part* part : used) part->store = &store;
    std::ranges::copy(store.slices(), std::back_inserter(slices_));
  }
}

void ExpertParallelStore::ForEachPart(
    const Bundle& bundle, const std::function<void(ParameterStore&, const Bundle&)>& action) {
  for (const auto& [parameters, store] : parts_.at(&bundle)) {
    if (store != nullptr) action(*store, parameters);
  }
}

void ExpertParallelStore::BeginGradients() {
  for (const auto& store : stores_) store->BeginGradients();
}

void ExpertParallelStore::CloseGradients(const Bundle& bundle, bool last) {
  ForEachPart(bundle, [last](ParameterStore& store, const Bundle& part) {
    store.CloseGradients(part, last);
  });
}

void ExpertParallelStore::FinishGradients() {
  for (const auto& store : stores_) store->FinishGradients();
}

void ExpertParallelStore::Publish() {
  for (const auto& store : stores_) store->Publish();
}

}  // namespace keel
