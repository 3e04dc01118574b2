// Maps the tensors in a decoder's weight files to its parameters.

#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "models/decoder/decoder.h"

namespace keel {

std::optional<std::string> DecoderArchitecture::ParameterName(const std::string& stored) const {
  if (stored.ends_with("rotary_emb.inv_freq")) return std::nullopt;  // Old files carry it.
  for (const auto& [start, replacement] : spec_.stored_prefixes) {
    if (!stored.starts_with(start)) continue;
    return replacement ? std::optional(*replacement + stored.substr(start.size())) : std::nullopt;
  }
  // With stacked experts, transformers calls the module mlp in every family.
  if (spec_.shape.expert_layers == 0) return stored;
  return absl::StrReplaceAll(stored, {{".mlp.", absl::StrCat(".", spec_.experts.module, ".")}});
}

std::map<std::string, at::Tensor> DecoderArchitecture::ParametersIn(
    const std::string& stored, const at::Tensor& tensor) const {
  const std::string name = ParameterName(stored).value_or("");
  const MlpNames& names = spec_.experts.names;
  std::string_view layer = name;
  std::vector<std::string> stacked;  // The matrices that each expert has in this tensor.
  if (absl::ConsumeSuffix(&layer, ".experts.gate_up_proj")) {
    stacked = {names.gate, names.up};
  } else if (absl::ConsumeSuffix(&layer, ".experts.down_proj")) {
    stacked = {names.down};
  }
  if (stacked.empty() || !tensor.defined() || tensor.dim() != 3 ||
      tensor.size(0) != spec_.shape.experts)
    return Architecture::ParametersIn(stored, tensor);
  std::map<std::string, at::Tensor> parameters;
  for (int64_t expert = 0; expert < tensor.size(0); ++expert) {
    for (int64_t i = 0; i < std::ssize(stacked); ++i) {
      const Range rows = Range{0, tensor.size(1)}.Part(i, std::ssize(stacked));
      parameters[absl::StrCat(layer, ".experts.", expert, ".", stacked[i], ".weight")] =
          tensor[expert].slice(0, rows.begin, rows.end);
    }
  }
  return parameters;
}

}  // namespace keel
