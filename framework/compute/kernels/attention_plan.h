// The attention blocks of one micro-batch. All layers share one plan, in both passes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <typeindex>
#include <vector>

#include "framework/compute/kernels/masked_blocks.h"

namespace keel {

// The result of attention over all of the queries' blocks, together with its backward pass.
struct WholeAttention {
  at::Tensor output;  // [queries, query_heads, head_dim], in the type of the inputs.
  // Maps the output's gradient to the gradients of q, k and v, which may have a wider type.
  std::function<Qkv(const at::Tensor& output_grad)> backward;
};

// Besides the blocks, a plan caches what a kernel derives from them, such as sequence offsets on
// the device, so that this is computed once for each micro-batch. Copies of a plan share the cache.
// A plan is not thread-safe.
class AttentionPlan {
 public:
  // Empty blocks are dropped. Only a window needs the positions.
  explicit AttentionPlan(std::span<const AttentionBlock> blocks, TokenPositions positions = {});

  // Returns a copy of this plan for a layer with these options.
  AttentionPlan With(const AttentionOptions& options) const;

  const AttentionOptions& options() const { return options_; }
  // Returns what is left of the blocks inside the window.
  std::span<const MaskedBlock> blocks() const { return shared_->blocks.at(options_.window); }
  // Returns the blocks without regard to the window, for a kernel that applies it itself.
  std::span<const MaskedBlock> whole_blocks() const { return shared_->blocks.at(0); }

  // These work like AttendBlocks and AttendBlocksBackward. Use them when the queries also have
  // blocks outside this plan, as in ring attention.
  void Forward(const Qkv& in, const Attended& result) const;
  void Backward(const Qkv& in, const Attended& result, const at::Tensor& output_grad,
                const Qkv& grads) const;

  // Computes attention for queries whose blocks are all in this plan. Nothing is merged afterwards,
  // so a kernel may be able to avoid float32 copies.
  WholeAttention AttendAll(const Qkv& in) const;

  // Returns the cached result of `make`, which is called only once for each combination of kernel,
  // number of heads, window and result type.
  template <typename Make, typename Result = std::invoke_result_t<Make>>
  std::shared_ptr<const Result> Remember(const void* kernel, int64_t heads,
                                         const Make& make) const {
    std::shared_ptr<const void>& place =
        shared_->remembered[{kernel, heads, options_.window, typeid(Result)}];
    if (place == nullptr) place = std::make_shared<const Result>(make());
    return std::static_pointer_cast<const Result>(place);
  }

 private:
  struct Shared {
    TokenPositions positions;
    std::map<int64_t, std::vector<MaskedBlock>> blocks;  // By window.
    std::map<std::tuple<const void*, int64_t, int64_t, std::type_index>,
             std::shared_ptr<const void>>
        remembered;
  };

  bool HasWork(const Qkv& in) const;

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  AttentionOptions options_;
};

}  // namespace keel
