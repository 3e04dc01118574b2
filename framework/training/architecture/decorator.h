// The base class of architectures that change another one.
#pragma once

#include <memory>
#include <utility>

#include "framework/training/architecture/model.h"

namespace keel {

// Forwards every method but Build to the architecture that it wraps.
class ArchitectureDecorator : public Architecture {
 public:
  explicit ArchitectureDecorator(std::shared_ptr<const Architecture> inner)
      : inner_(std::move(inner)) {}

  ModelShape shape() const override { return inner_->shape(); }
  std::string class_name() const override { return inner_->class_name(); }
  std::vector<std::string> notes() const override { return inner_->notes(); }
  std::optional<LengthLimit> length_limit() const override { return inner_->length_limit(); }
  std::optional<std::string> ParameterName(const std::string& stored) const override {
    return inner_->ParameterName(stored);
  }
  std::map<std::string, at::Tensor> ParametersIn(const std::string& stored,
                                                 const at::Tensor& tensor) const override {
    return inner_->ParametersIn(stored, tensor);
  }
  std::map<std::string, int64_t> OptionsFor(const ModelShape& shape) const override {
    return inner_->OptionsFor(shape);
  }

 protected:
  const Architecture& inner() const { return *inner_; }

 private:
  std::shared_ptr<const Architecture> inner_;
};

}  // namespace keel
