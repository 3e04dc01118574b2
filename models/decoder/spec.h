// A decoder described as data. Each family's file fills one in from its config.json, and
// DecoderArchitecture builds the model from it. The defaults describe Llama.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/training/architecture/model.h"
#include "models/decoder/rotary.h"

namespace keel {

// What may differ from layer to layer.
struct LayerSpec {
  int64_t window = 0;                    // 0 means full attention.
  std::shared_ptr<const Rotary> rotary;  // Null means that the layer rotates nothing.
  bool has_experts = false;
};

// The names of a layer's RMSNorms. An empty name means that there is no norm in that place. A norm
// after attention or the MLP applies to its output, before that is added to the residual stream.
struct NormNames {
  std::string before_attention = "input_layernorm";
  std::string after_attention;
  std::string before_mlp = "post_attention_layernorm";
  std::string after_mlp;
};

// The RMSNorm of queries and keys, which comes before their rotation.
enum class QkNorm : uint8_t {
  kNone,
  kEachHead,
  kAllHeads,  // One norm over all query heads of a token, and one over all its key heads.
};

struct AttentionSpec {
  std::string fused_name;  // If set, one weight of this name has the queries, keys and values.
  bool qkv_bias = false;
  bool output_bias = false;
  QkNorm qk_norm = QkNorm::kNone;
  double clip = 0;  // If above 0, the normed queries and keys, and the values, are clamped to this.
  double soft_cap = 0;
  std::optional<double> scale;  // By default it is 1 / sqrt(head_dim).
};

// The function of the gate in an MLP, which computes down(activation(gate(x)) * up(x)).
enum class GateActivation : uint8_t { kSilu, kGelu, kGeluTanh };

// The names of an MLP's weights. If `up` is empty, `gate` names one weight that has both.
struct MlpNames {
  std::string gate = "gate_proj";
  std::string up = "up_proj";
  std::string down = "down_proj";
};

// A layer's router is MODULE.gate, and its experts are the MLPs MODULE.experts.0 and so on.
struct ExpertsSpec {
  std::string module = "mlp";
  MlpNames names;
  std::string width_key;  // The key of an expert's hidden width, unless that is the MLP's.
  // Whether the weights of a token's experts are scaled to sum to 1.
  bool normalises_weights = false;
};

struct DecoderSpec {
  void RotateAllLayers(const std::shared_ptr<const Rotary>& rotary) {
    for (LayerSpec& layer : layers) layer.rotary = rotary;
  }

  std::string class_name;  // The transformers class that loads the model.
  ModelShape shape;  // DecoderArchitecture fills in what follows from `layers` and `attention`.
  std::vector<LayerSpec> layers;

  NormNames norms;
  double norm_eps = 0;
  bool norms_add_one = false;  // Whether every norm multiplies by 1 + weight.
  AttentionSpec attention;
  GateActivation activation = GateActivation::kSilu;
  MlpNames mlp;
  bool mlp_bias = false;
  ExpertsSpec experts;

  double embedding_scale = 1;
  // The factor on what attention and the MLP add to the residual stream.
  double residual_scale = 1;
  std::optional<int64_t> padding_token;
  double init_deviation = 0;

  // A stored tensor whose name starts with a key gets that start replaced by the value. A value of
  // nullopt skips the tensor.
  std::map<std::string, std::optional<std::string>> stored_prefixes;
  std::vector<std::string> notes;  // Warnings for the user.
};

}  // namespace keel
