#include "framework/training/architecture/scalar_head.h"

#include <cmath>
#include <utility>

#include <absl/strings/str_replace.h>

namespace keel {
namespace {

class ScalarHeaded : public Architecture {
 public:
  ScalarHeaded(std::shared_ptr<const Architecture> decoder, bool keep_logits)
      : decoder_(std::move(decoder)), keep_logits_(keep_logits) {}

  ModelShape shape() const override {
    ModelShape shape = decoder_->shape();
    shape.has_logits = keep_logits_;
    shape.tied = shape.tied && keep_logits_;
    return shape;
  }

  std::string class_name() const override {
    if (keep_logits_) return decoder_->class_name();
    return absl::StrReplaceAll(decoder_->class_name(), {{"ForCausalLM", kClassifierSuffix},
                                                        {"LMHeadModel", kClassifierSuffix}});
  }

  std::vector<std::string> notes() const override { return decoder_->notes(); }
  std::optional<LengthLimit> length_limit() const override { return decoder_->length_limit(); }
  std::optional<std::string> ParameterName(const std::string& stored) const override {
    return decoder_->ParameterName(stored);
  }

  std::map<std::string, int64_t> OptionsFor(const ModelShape& shape) const override {
    return decoder_->OptionsFor(shape);
  }

  // The head is initialised so that its outputs are small compared with a margin of 1. It is not
  // zero, because the layers would then get no gradient.
  Model Build(const TensorParallel& tp) const override {
    Model model = decoder_->Build(tp);
    if (!keep_logits_) model.RemoveHead();
    const int64_t width = decoder_->shape().width;
    model.AddScalarHead({.name = std::string(kScalarHeadWeight),
                         .shape = {1, width},
                         .initializer = {.deviation = 0.1 / std::sqrt(width)}});
    return model;
  }

 private:
  std::shared_ptr<const Architecture> decoder_;
  bool keep_logits_;
};

}  // namespace

std::shared_ptr<const Architecture> WithScalarHead(std::shared_ptr<const Architecture> decoder,
                                                   bool keep_logits) {
  return std::make_shared<ScalarHeaded>(std::move(decoder), keep_logits);
}

}  // namespace keel
