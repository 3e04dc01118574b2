#include "framework/training/exact/fixed_point_store.h"

#include <algorithm>
#include <utility>

#include "framework/compute/kernels/autograd.h"
#include "framework/compute/kernels/exact/fixed_point.h"

namespace keel {

FixedPointStore::FixedPointStore(std::unique_ptr<ParameterStore> weights,
                                 const StoreRequest& request, const ParallelState& state,
                                 bool kernels_add_pieces)
    : weights_(std::move(weights)),
      kernels_add_pieces_(kernels_add_pieces),
      is_sharded_(request.zero >= 2),
      wide_(request.compute.dtype(WideType(request.compute.dtype().toScalarType()))),
      sums_(weights_->slices()),
      out_of_range_(at::zeros({}, wide_.dtype(at::kLong))) {
  for (OwnedSlice& slice : sums_)
    slice.grad = out_of_range_.new_zeros({is_sharded_ ? slice.elements.size() : 0});
  for (const Bundle* bundle : request.bundles) AddParts(*bundle, state);
}

// The parameters keep the order of their slices, so the gradients of adjacent weights are adjacent.
void FixedPointStore::AddParts(const Bundle& bundle, const ParallelState& state) {
  std::map<const Parameter*, Parameter*> in_bundle;
  for (Parameter* each : bundle) in_bundle[each] = each;
  std::vector<Part>& parts = parts_[&bundle];
  for (const bool is_divided : {false, true}) {
    Part part = {.replicas = is_divided ? state.expert_replicas : state.replicas};
    for (size_t i = 0; i < sums_.size(); ++i) {
      const auto found = in_bundle.find(sums_[i].parameter);
      if (found == in_bundle.end() || (found->first->expert && state.ep.size() > 1) != is_divided)
        continue;
      part.members.push_back({found->second, i, part.size});
      part.size += found->first->local_size();
    }
    if (part.members.empty()) continue;
    if (!is_sharded_) {
      part.sums = ZeroFixedPointSums(part.size, wide_.device());
      for (const Part::Member& member : part.members)
        sums_[member.slice].grad = OwnSums(part, member);
    }
    parts.push_back(std::move(part));
  }
}

at::Tensor FixedPointStore::OwnSums(const Part& part, const Part::Member& member) const {
  const Range elements = sums_[member.slice].elements;
  return part.sums.narrow(0, member.offset + elements.begin, elements.size());
}

void FixedPointStore::Part::Bind(const at::Tensor& flat) const {
  for (const auto& [parameter, slice, offset] : members) {
    parameter->grad =
        flat.defined()
            ? flat.narrow(0, offset, parameter->local_size()).view(parameter->local_shape())
            : flat;
  }
}

void FixedPointStore::BeginGradients() {
  out_of_range_.zero_();
  if (is_sharded_) {
    for (const OwnedSlice& slice : sums_) slice.grad.zero_();
    return;
  }
  for (const auto& [bundle, parts] : parts_) {
    for (const Part& part : parts) OutOfRangeFlagOf(part.sums.zero_()).zero_();
  }
}

void FixedPointStore::OpenGradients(const Bundle& bundle) {
  for (Part& part : parts_.at(&bundle)) {
    if (is_sharded_) part.sums = ZeroFixedPointSums(part.size, wide_.device());
    if (!kernels_add_pieces_) part.piece = at::zeros({part.size}, wide_);
    part.Bind(kernels_add_pieces_ ? part.sums : part.piece);
  }
}

void FixedPointStore::CloseGradients(const Bundle& bundle, bool last) {
  for (Part& part : parts_.at(&bundle)) {
    part.Bind({});
    if (const at::Tensor piece = std::exchange(part.piece, {}); piece.defined() && part.size > 0)
      KernelFor<FixedPointKernel>(piece).Add(part.sums, piece);
    if (!is_sharded_ && !last) continue;
    out_of_range_.bitwise_or_(OutOfRangeFlagOf(part.sums));
    summing_.push_back(part.replicas.AllReduce(part.sums));
    if (!is_sharded_) continue;
    FinishGradients();
    for (const Part::Member& member : part.members)
      sums_[member.slice].grad.add_(OwnSums(part, member));
    part.sums.reset();
  }
}

void FixedPointStore::FinishGradients() {
  for (Work& work : std::exchange(summing_, {})) work.Wait();
}

void FixedPointStore::ReadSums() {
  largest_ = out_of_range_.to(at::kDouble) * kFixedPointLimit;
  for (size_t i = 0; i < sums_.size(); ++i) {
    const at::Tensor& grad = slices()[i].grad;
    if (!sums_[i].elements.empty())
      largest_.clamp_min_(KernelFor<FixedPointKernel>(grad).Read(sums_[i].grad, grad));
  }
}

}  // namespace keel
