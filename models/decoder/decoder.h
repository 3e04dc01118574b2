// The architecture that a DecoderSpec describes, with the parameter names of transformers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/core/registry/registry.h"
#include "models/decoder/common_keys.h"
#include "models/decoder/spec.h"

namespace keel {

class DecoderArchitecture : public Architecture {
 public:
  explicit DecoderArchitecture(DecoderSpec spec);

  ModelShape shape() const override { return spec_.shape; }
  std::string class_name() const override { return spec_.class_name; }
  std::vector<std::string> notes() const override { return spec_.notes; }

  std::optional<std::string> ParameterName(const std::string& stored) const override;
  // transformers stores a layer's experts either one by one or stacked, and this reads both.
  std::map<std::string, at::Tensor> ParametersIn(const std::string& stored,
                                                 const at::Tensor& tensor) const override;
  std::map<std::string, int64_t> OptionsFor(const ModelShape& shape) const override;
  Model Build(const TensorParallel& tp) const override;

 private:
  DecoderSpec spec_;
};

// A family registers DecoderOf<Read>, where Read maps its config.json to a DecoderSpec.
template <DecoderSpec (*Read)(Options&)>
class DecoderOf : public DecoderArchitecture {
 public:
  explicit DecoderOf(Options& options) : DecoderArchitecture(Read(options)) {}
};

}  // namespace keel
