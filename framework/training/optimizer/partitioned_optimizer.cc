#include "framework/training/optimizer/partitioned_optimizer.h"

#include "framework/training/optimizer/empty_slice.h"

namespace keel {

void PartitionedOptimizer::Divide(const std::vector<OwnedSlice>& slices) {
  if (!shares_.empty()) return;
  shares_.resize(parts_.size());
  for (size_t i = 0; i < slices.size(); ++i) {
    size_t part = 0;
    while (!parts_[part].takes(*slices[i].parameter)) ++part;
    shares_[part].slices.push_back(slices[i]);
    shares_[part].indices.push_back(i);
  }
  for (Share& share : shares_) {
    if (share.slices.empty()) share.slices.push_back(EmptySlice(slices.front().value.options()));
  }
}

void PartitionedOptimizer::Step(const std::vector<OwnedSlice>& slices, double rate) {
  Divide(slices);
  for (size_t i = 0; i < parts_.size(); ++i)
    parts_[i].optimizer->Step(shares_[i].slices, rate * parts_[i].rate_scale);
}

void PartitionedOptimizer::GuardedStep(const std::vector<OwnedSlice>& slices, double rate,
                                       const Guard& guard) {
  Divide(slices);
  for (size_t i = 0; i < parts_.size(); ++i)
    parts_[i].optimizer->GuardedStep(shares_[i].slices, rate * parts_[i].rate_scale, guard);
}

Optimizer::State PartitionedOptimizer::GetState(const std::vector<OwnedSlice>& slices) {
  Divide(slices);
  State all;
  for (size_t i = 0; i < parts_.size(); ++i) {
    const Share& share = shares_[i];
    const State own = parts_[i].optimizer->GetState(share.slices);
    for (const auto& [name, tensors] : own.per_weight) {
      std::vector<at::Tensor>& joined = all.per_weight[name];
      joined.resize(slices.size());
      for (size_t j = 0; j < share.indices.size(); ++j) joined[share.indices[j]] = tensors.at(j);
    }
    for (const auto& [name, counter] : own.counters)
      all.counters[parts_[i].counter_prefix + name] = counter;
  }
  return all;
}

void PartitionedOptimizer::SetPlacement(const OptimizerPlacement& placement) {
  for (const Part& part : parts_) part.optimizer->SetPlacement(placement);
}

}  // namespace keel
