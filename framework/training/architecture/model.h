// A model is a list of blocks and a head. The engine runs them one at a time, and so can put
// communication, recomputation or a pipeline boundary between any two.
#pragma once

#include <cstdint>
#include <deque>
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

// This rank's tokens of one micro-batch. There may be none.
struct BlockInputs {
  at::Tensor ids;        // [tokens]
  at::Tensor positions;  // [tokens], within each token's own sequence.
  std::shared_ptr<const Attention> attention;
  Recompute recompute = Recompute::kNone;  // A block itself need only honour kSelective.

  // For what each block would work out alike, such as rotary angles, under its owner's address.
  using Shared = std::map<const void*, std::vector<at::Tensor>>;
  std::shared_ptr<Shared> shared = std::make_shared<Shared>();
};

class Block {
 public:
  virtual ~Block() = default;

  // [rows, width] -> the same; see TensorParallel::Rows. The first block is given an undefined
  // tensor, and the last returns [tokens, width].
  virtual at::Tensor Forward(const at::Tensor& hidden, const BlockInputs& inputs) const = 0;

  // If not, its parameters need not be gathered for the backward pass.
  virtual bool backward_reads_values() const { return true; }
};

// A description: the parameters have no memory until a parameter store gives them some.
class Model {
 public:
  // Declares a parameter of the block that is added next.
  Parameter& AddParameter(Parameter parameter);
  // The first block embeds the tokens, the last prepares them for the head, and each one between
  // is a layer.
  void AddBlock(std::unique_ptr<Block> block);
  // Called last, with the [vocabulary, width] weight of the head: a new parameter, or the first
  // block's first one if they are tied.
  void SetHead(Parameter& weight);

  // The engine's changes for a loss with a scalar head, in this order.
  void RemoveHead();
  void AddScalarHead(Parameter weight);

  const std::vector<std::unique_ptr<Block>>& blocks() const { return blocks_; }
  // One for each block, then one for an untied head and one for a scalar head.
  const std::vector<Bundle>& bundles() const { return bundles_; }
  const std::deque<Parameter>& parameters() const { return parameters_; }
  // The bundles that start with a head's weight; null if the model has no such head.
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
  int64_t layer_weights() const {
    return width * (2 * (query_heads + key_heads) * head_dim + mlp_matrices * mlp_width);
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
  int64_t mlp_matrices = 3;  // With a gate.
  bool has_logits = true;    // The engine clears it for a reward model.
};

// The extension point for models. It is registered under Hugging Face's `model_type`, and its
// options are the keys of config.json, whether they come from that file or from [model].
class Architecture {
 public:
  static constexpr std::string_view kKind = "model";

  virtual ~Architecture() = default;

  virtual ModelShape shape() const = 0;
  // The transformers class that loads it.
  virtual std::string class_name() const = 0;
  // What the user should know about settings that are not followed.
  virtual std::vector<std::string> notes() const { return {}; }

  // The longest sequence that Keel runs as the model defines it, and the setting that says so.
  struct LengthLimit {
    int64_t tokens;
    std::string reason;
  };
  virtual std::optional<LengthLimit> length_limit() const { return std::nullopt; }

  // The parameter that weight files may store under this name; nothing for a buffer to skip.
  virtual std::optional<std::string> ParameterName(const std::string& stored) const {
    return stored;
  }

  // The options that would give it this shape.
  virtual std::map<std::string, int64_t> OptionsFor(const ModelShape& shape) const = 0;

  // The model as a rank of `tp` sees it. It must not outlive this object.
  virtual Model Build(const TensorParallel& tp) const = 0;
};

}  // namespace keel
