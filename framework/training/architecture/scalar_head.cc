#include "framework/training/architecture/scalar_head.h"

#include <cmath>
#include <utility>

#include <absl/strings/str_replace.h>

#include "framework/training/architecture/decorator.h"

namespace keel {
namespace {

class ScalarHeaded : public ArchitectureDecorator {
 public:
  ScalarHeaded(std::shared_ptr<const Architecture> decoder, bool keep_logits)
      : ArchitectureDecorator(std::move(decoder)), keep_logits_(keep_logits) {}

  ModelShape shape() const override {
    ModelShape shape = inner().shape();
    shape.has_logits = keep_logits_;
    shape.tied = shape.tied && keep_logits_;
    return shape;
  }

  std::string class_name() const override {
    if (keep_logits_) return inner().class_name();
    return absl::StrReplaceAll(inner().class_name(), {{"ForCausalLM", kClassifierSuffix},
                                                      {"LMHeadModel", kClassifierSuffix}});
  }

  // The head is initialised so that its outputs are small compared with a margin of 1. It is not
  // zero, because the layers would then get no gradient.
  Model Build(const TensorParallel& tp) const override {
    Model model = inner().Build(tp);
    if (!keep_logits_) model.RemoveHead();
    const int64_t width = inner().shape().width;
    model.AddScalarHead({.name = std::string(kScalarHeadWeight),
                         .shape = {1, width},
                         .initializer = {.deviation = 0.1 / std::sqrt(width)}});
    return model;
  }

 private:
  bool keep_logits_;
};

}  // namespace

std::shared_ptr<const Architecture> WithScalarHead(std::shared_ptr<const Architecture> decoder,
                                                   bool keep_logits) {
  return std::make_shared<ScalarHeaded>(std::move(decoder), keep_logits);
}

}  // namespace keel
