// The attention blocks of one micro-batch, which every layer and pass shares.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <tuple>
#include <typeindex>
#include <vector>

#include "framework/compute/kernels/flash_attention.h"

namespace keel {

// Attention over all of the queries' blocks, with its backward pass.
struct WholeAttention {
  at::Tensor output;  // [queries, query_heads, head_dim], in the type of the inputs.
  // From the output's gradient to those of the inputs, which may be of a wider type.
  std::function<Qkv(const at::Tensor& output_grad)> backward;
};

// A kernel keeps here what it derives from the blocks, such as sequence offsets on the device, so
// that this is done once for a micro-batch. Copies share that. One thread uses a plan.
class AttentionPlan {
 public:
  // Empty blocks are left out.
  explicit AttentionPlan(std::span<const AttentionBlock> blocks);

  std::span<const AttentionBlock> blocks() const { return shared_->blocks; }

  // As AttendBlocks and AttendBlocksBackward, for queries that have more blocks elsewhere.
  void Forward(const Qkv& in, const Attended& result) const;
  void Backward(const Qkv& in, const Attended& result, const at::Tensor& output_grad,
                const Qkv& grads) const;

  // For queries whose blocks are all in this plan. A kernel may then need no float32 copies.
  WholeAttention AttendAll(const Qkv& in) const;

  // Calls `make` only the first time for this kernel, number of heads and type of result.
  template <typename Make, typename Result = std::invoke_result_t<Make>>
  std::shared_ptr<const Result> Remember(const void* kernel, int64_t heads,
                                         const Make& make) const {
    std::shared_ptr<const void>& place = shared_->remembered[{kernel, heads, typeid(Result)}];
    if (place == nullptr) place = std::make_shared<const Result>(make());
    return std::static_pointer_cast<const Result>(place);
  }

 private:
  struct Shared {
    std::vector<AttentionBlock> blocks;
    std::map<std::tuple<const void*, int64_t, std::type_index>, std::shared_ptr<const void>>
        remembered;
  };

  bool HasWork(const Qkv& in) const;

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace keel
