#include "framework/training/engine/split_store.h"

#include <algorithm>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/training/optimizer/empty_slice.h"

namespace keel {

SplitStore::SplitStore(const GradientSync& sync, const StoreRequest& request,
                       const SplitStore* lender) {
  const at::TensorOptions wide =
      request.compute.dtype(WideType(request.compute.dtype().toScalarType()));
  StoreRequest trained = request;
  trained.bundles.clear();
  StoreRequest frozen = trained;
  frozen.frozen = true;
  for (const Bundle* bundle : request.bundles) {
    Parts& parts = parts_[bundle];
    if (lender != nullptr) {
      Borrow(*bundle, *lender, parts);
    } else {
      for (Parameter* each : *bundle) (each->frozen ? parts.frozen : parts.trained).push_back(each);
    }
    if (!parts.trained.empty()) trained.bundles.push_back(&parts.trained);
    if (!parts.frozen.empty()) frozen.bundles.push_back(&parts.frozen);
  }
  if (!trained.bundles.empty()) trained_store_ = sync.MakeStore(trained);
  if (!frozen.bundles.empty()) own_frozen_store_ = sync.MakeStore(frozen);
  frozen_store_ = lender != nullptr ? lender->frozen_store_ : own_frozen_store_.get();
  no_slices_ = {EmptySlice(wide)};

  // A norm's kernel computes its weight's gradient along the way, and needs a place for it.
  for (const Bundle* bundle : frozen.bundles) {
    for (Parameter* each : *bundle) {
      if (each->shape.size() <= 1) each->grad = at::zeros(each->local_shape(), wide);
    }
  }
}

void SplitStore::Borrow(const Bundle& bundle, const SplitStore& lender, Parts& parts) {
  for (Parameter* each : bundle) {
    const Parameter* source = nullptr;
    for (const auto& [unused, theirs] : lender.parts_) {
      const auto found = std::ranges::find(theirs.frozen, each->name, &Parameter::name);
      if (found == theirs.frozen.end()) continue;
      source = *found;
      parts.lent = &theirs.frozen;
    }
    if (source == nullptr) {
      parts.trained.push_back(each);
    } else {
      parts.borrowers.emplace_back(each, source);
    }
  }
}

void SplitStore::ForBothParts(const Bundle& bundle, void (ParameterStore::*action)(const Bundle&)) {
  const Parts& parts = parts_.at(&bundle);
  const Bundle& frozen = parts.lent != nullptr ? *parts.lent : parts.frozen;
  if (!frozen.empty()) (*frozen_store_.*action)(frozen);
  if (!parts.trained.empty()) (*trained_store_.*action)(parts.trained);
  for (const auto& [borrower, source] : parts.borrowers) borrower->value = source->value;
}

void SplitStore::Prefetch(const Bundle& bundle) { ForBothParts(bundle, &ParameterStore::Prefetch); }
void SplitStore::Acquire(const Bundle& bundle) { ForBothParts(bundle, &ParameterStore::Acquire); }
void SplitStore::Release(const Bundle& bundle) { ForBothParts(bundle, &ParameterStore::Release); }

void SplitStore::BeginGradients() {
  if (trained_store_) trained_store_->BeginGradients();
}

void SplitStore::OpenGradients(const Bundle& bundle) {
  const Bundle& trained = parts_.at(&bundle).trained;
  if (!trained.empty()) trained_store_->OpenGradients(trained);
}

void SplitStore::CloseGradients(const Bundle& bundle, bool last) {
  const Bundle& trained = parts_.at(&bundle).trained;
  if (!trained.empty()) trained_store_->CloseGradients(trained, last);
}

void SplitStore::FinishGradients() {
  if (trained_store_) trained_store_->FinishGradients();
}

const std::vector<OwnedSlice>& SplitStore::slices() const {
  return trained_store_ ? trained_store_->slices() : no_slices_;
}

void SplitStore::Publish() {
  if (trained_store_) trained_store_->Publish();
}

Group SplitStore::slice_owners() const {
  return trained_store_ ? trained_store_->slice_owners() : Group();
}

}  // namespace keel
