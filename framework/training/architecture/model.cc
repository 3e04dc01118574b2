#include "framework/training/architecture/model.h"

#include <algorithm>

#include "framework/core/base/status.h"

namespace keel {

Parameter& Model::AddParameter(Parameter parameter) {
  next_bundle_.push_back(&parameters_.emplace_back(std::move(parameter)));
  return parameters_.back();
}

void Model::AddBlock(std::unique_ptr<Block> block) {
  // Parameter stores lay a bundle out in this order. Moving the vectors to the end makes weights
  // that were declared one after another contiguous, so that one matmul covers them. Their biases
  // become contiguous too.
  std::ranges::stable_partition(next_bundle_,
                                [](const Parameter* each) { return each->shape.size() > 1; });
  blocks_.push_back(std::move(block));
  bundles_.push_back(std::exchange(next_bundle_, {}));
}

void Model::SetHead(Parameter& weight) {
  if (!next_bundle_.empty()) bundles_.push_back(std::exchange(next_bundle_, {}));
  head_ = bundles_.size() > blocks_.size() ? blocks_.size() : 0;
  KEEL_CHECK(blocks_.size() >= 2 && head()->front() == &weight);
}

void Model::RemoveHead() {
  if (!tied()) {
    bundles_.pop_back();
    parameters_.pop_back();
  }
  head_.reset();
}

void Model::AddScalarHead(Parameter weight) {
  bundles_.push_back({&parameters_.emplace_back(std::move(weight))});
  has_scalar_head_ = true;
}

Parameter& Model::AddToBundle(size_t bundle, Parameter parameter) {
  bundles_[bundle].push_back(&parameters_.emplace_back(std::move(parameter)));
  return parameters_.back();
}

std::map<std::string, at::Tensor> Architecture::ParametersIn(const std::string& stored,
                                                             const at::Tensor& tensor) const {
  const std::optional<std::string> name = ParameterName(stored);
  if (!name) return {};
  return {{*name, tensor}};
}

}  // namespace keel
