// A model is a list of blocks and a head. The engine runs them one at a time, and so can put
// communication, recomputation or a pipeline boundary between any two.
#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ATen/core/Tensor.h>

#include "framework/compute/collectives/layout.h"
#include "framework/compute/kernels/parameter.h"
#include "framework/training/architecture/attention.h"
#include "framework/training/architecture/tensor_parallel.h"

namespace keel {

class RouterObserver;

// This rank's tokens of one micro-batch. A rank may hold no tokens at all.
struct BlockInputs {
  at::Tensor ids;        // [tokens]
  at::Tensor positions;  // [tokens], within each token's own sequence.
  std::shared_ptr<const Attention> attention;
  Recompute recompute =
      Recompute::kNone;  // A block handles only kSelective; the engine does kFull.

  // A cache for tensors that every block would otherwise compute again, such as rotary angles. The
  // key is the address of the object that computes them.
  using Shared = std::map<const void*, std::vector<at::Tensor>>;
  std::shared_ptr<Shared> shared = std::make_shared<Shared>();

  // Every position in the micro-batch, on any rank, is below this.
  int64_t position_limit = std::numeric_limits<int64_t>::max();
  // [tokens], the length of each token's whole sequence. It is defined only for a model with a
  // ModelShape::length_switch, and is exact only in which side of that switch it lies on. It may be
  // undefined if there are no tokens.
  at::Tensor sequence_lengths;

  Group ep;  // The ranks among which the experts of each layer are divided.
  std::shared_ptr<RouterObserver> routers;  // It is null unless the pass records its routing.
};

class Block {
 public:
  virtual ~Block() = default;

  // Maps [rows, width] to [rows, width], where TensorParallel::Rows gives the number of rows. The
  // first block receives an undefined tensor, and the last block returns [tokens, width].
  virtual at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& inputs) const = 0;

  // Returns whether the backward pass reads the values of the block's parameters. If it does not,
  // they need not be gathered for that pass.
  virtual bool backward_reads_values() const { return true; }
};

// A Model only describes its parameters. They have no memory until a parameter store allocates it.
class Model {
 public:
  // Declares a parameter of the block that is added next.
  Parameter& AddParameter(Parameter parameter);
  // Appends a block. The first block embeds the tokens, the last prepares the hidden states for the
  // head, and each block between them is a layer.
  void AddBlock(std::unique_ptr<Block> block);
  // Call this last, with the head's [vocabulary, width] weight. That is a new parameter, or the
  // first parameter of the first block if the head is tied to the embedding.
  void SetHead(Parameter& weight);

  // The engine calls these for a loss with a scalar head. RemoveHead, if needed, must come first.
  void RemoveHead();
  void AddScalarHead(Parameter weight);
  // The engine calls this for an adapter. It appends a parameter to an existing bundle.
  Parameter& AddToBundle(size_t bundle, Parameter parameter);

  const std::vector<std::unique_ptr<Block>>& blocks() const { return blocks_; }
  // There is one bundle for each block, then one for an untied head, then one for a scalar head.
  const std::vector<Bundle>& bundles() const { return bundles_; }
  const std::deque<Parameter>& parameters() const { return parameters_; }
  // These return the bundle that starts with the head's weight, or null if there is no such head.
  const Bundle* head() const { return head_ ? &bundles_[*head_] : nullptr; }
  const Bundle* scalar_head() const { return has_scalar_head_ ? &bundles_.back() : nullptr; }
  bool tied() const { return head_ == 0; }

 private:
  std::deque<Parameter> parameters_;  // A deque keeps their addresses.
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Bundle> bundles_;
  Bundle next_bundle_;
  std::optional<size_t> head_;
  bool has_scalar_head_ = false;
};

// The sizes from which the engine works out costs and layouts.
struct ModelShape {
  // Returns how many of a layer's weights one token is multiplied with, on average over the layers.
  int64_t layer_weights() const {
    const int64_t dense = mlp_matrices * mlp_width;
    const int64_t routed = experts + mlp_matrices * active_experts * expert_width;
    return width * (2 * (query_heads + key_heads) * head_dim + dense) +
           (expert_layers > 0 ? width * (routed - dense) * expert_layers / layers : 0);
  }
  int64_t head_weights() const { return has_logits ? vocabulary * width : 0; }

  int64_t vocabulary = 0;
  int64_t width = 0;
  int64_t mlp_width = 0;
  int64_t layers = 0;
  int64_t query_heads = 0;
  int64_t key_heads = 0;
  int64_t head_dim = 0;
  bool tied = false;
  int64_t mlp_matrices = 3;  // 3 for a gated MLP, and 2 for a plain one.
  bool has_logits = true;    // The engine clears it for a reward model.

  // The head's output is divided by `logit_divisor`. With a cap, each logit x then becomes
  // logit_cap * tanh(x / logit_cap).
  double logit_divisor = 1;
  double logit_cap = 0;

  int64_t window_layers = 0;  // How many layers have a sliding window.
  int64_t window = 0;
  bool caps_attention = false;  // Whether any layer's attention has a soft cap.
  // If above 0, the model treats a sequence that is longer than this differently, as LongRoPE does.
  int64_t length_switch = 0;

  int64_t expert_layers = 0;   // How many layers have a mixture of experts in place of their MLP.
  int64_t experts = 0;         // In each such layer.
  int64_t active_experts = 0;  // How many of them each token is sent to.
  int64_t expert_width = 0;    // The hidden width of an expert.
  double balance_coefficient = 0;  // The default weight of the balance loss.

  // Whether the blocks suit run.exact = "full". They must use parameters only through Keel's layer
  // functions, and no ATen operator whose rounding depends on an element's place in its tensor.
  bool has_exact_layers = false;
};

// The extension point for models. It is registered under Hugging Face's `model_type`, and its
// options are the keys of config.json, whether they come from that file or from [model].
class Architecture {
 public:
  static constexpr std::string_view kKind = "model";

  virtual ~Architecture() = default;

  virtual ModelShape shape() const = 0;
  // Returns the name of the transformers class that loads this model.
  virtual std::string class_name() const = 0;
  // Returns warnings for the user, such as about settings that Keel ignores.
  virtual std::vector<std::string> notes() const { return {}; }

  // The longest sequence for which Keel computes what the model defines. `reason` names the setting
  // that imposes the limit.
  struct LengthLimit {
    int64_t tokens;
    std::string reason;
  };
  virtual std::optional<LengthLimit> length_limit() const { return std::nullopt; }

  // Maps a tensor's name in a weight file to the name of its parameter. Returns nullopt for a
  // buffer that should be skipped.
  virtual std::optional<std::string> ParameterName(const std::string& stored) const {
    return stored;
  }

  // Maps a tensor in a weight file to the parameters that it holds, by name. The default gives the
  // whole tensor its ParameterName.
  virtual std::map<std::string, at::Tensor> ParametersIn(const std::string& stored,
                                                         const at::Tensor& tensor) const;

  // A multimodal model returns the config.json of its language model here, which Keel then loads,
  // trains and saves alone. That model's ParameterName must accept the whole model's weight files.
  virtual std::optional<std::string> TextModelConfig(const std::string& /*config_json*/) const {
    return std::nullopt;
  }

  // Returns the option values that would give this architecture `shape`.
  virtual std::map<std::string, int64_t> OptionsFor(const ModelShape& shape) const = 0;

  // Builds the model as one rank of `tp` sees it. The result must not outlive this object.
  virtual Model Build(const TensorParallel& tp) const = 0;
};

}  // namespace keel
